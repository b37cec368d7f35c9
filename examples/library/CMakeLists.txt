cmake_minimum_required(VERSION 3.20)
project(launch LANGUAGES CXX)

find_package(sortie REQUIRED)
add_executable(launch launch.cpp)
target_link_libraries(launch PRIVATE sortie::sortie)
