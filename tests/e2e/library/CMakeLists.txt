cmake_minimum_required(VERSION 3.20)
project(client LANGUAGES CXX)

# The oldest standard that the header promises.
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
add_compile_options(-O0 -Wall -Wextra -Wpedantic -Werror)

add_subdirectory(../../../examples/library example)

find_package(sortie REQUIRED)
add_executable(client client.cpp)
target_link_libraries(client PRIVATE sortie::sortie)
