cmake_minimum_required(VERSION 3.30)
project(sortie VERSION 0.1.0 LANGUAGES CXX)

option(SORTIE_TESTS "Build the unit tests" ON)
option(SORTIE_FUZZ "Link the fuzzer, which needs clang" OFF)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# clang-tidy stops at the flags that GCC needs for module scanning.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# A layer compiles as one unit: reading the standard library and instantiating its templates is most of a file's time.
# So a private name must be unique in its folder.
option(CMAKE_UNITY_BUILD "Compile each layer as one unit" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_UNITY_BUILD_RELOCATABLE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Designated initialisers that leave members at their defaults are the house style.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Werror -Wno-missing-field-initializers)

# Nothing replaces our functions at load time, so calls to them may be inlined.
add_compile_options($<$<CONFIG:Release>:-fno-semantic-interposition>)

# GCC 15 sees this in correct uses of std::vector once it has inlined them. AddressSanitizer finds the real ones.
add_compile_options($<$<CONFIG:Release>:-Wno-free-nonheap-object>)

# The AWS SDK asks for this too. Were it to come second, the next configure would change every flag.
set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)

if(SORTIE_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  include(GoogleTest)
endif()

include(cmake/layer.cmake)
include(cmake/embed.cmake)

# The one list of engines. The first is the default.
set(engines local sagemaker batch kubernetes slurm)
list(TRANSFORM engines PREPEND engines/ OUTPUT_VARIABLE engine_folders)

# In order: a folder may use only those before it.
foreach(folder
    core/base core/config core/catalog core/remote core/bundle core/container core/search
    aws aws/staging
    job job/node job/rules job/metrics
    engines ${engine_folders}
    prepare/fit prepare/recipe prepare/image prepare/script prepare
    runs/record runs/metrics runs/report runs runs/deploy
    compat/hyperpod compat/sdk
    api api/library
    cli)
  add_subdirectory(src/${folder})
endforeach()

include(cmake/install.cmake)

if(SORTIE_TESTS)
  add_subdirectory(tests/aws)
  add_subdirectory(tests/fuzz)
  add_subdirectory(tests/faults)

  add_executable(propose EXCLUDE_FROM_ALL bench/propose.cpp)
  target_link_libraries(propose PRIVATE sortie_search)

  # The tests build these against an installed Sortie. They are named here for the linter.
  foreach(program examples/library/launch tests/e2e/library/client)
    cmake_path(GET program FILENAME name)
    add_executable(library_${name} EXCLUDE_FROM_ALL ${program}.cpp)
    target_link_libraries(library_${name} PRIVATE sortie_library)
  endforeach()
endif()
