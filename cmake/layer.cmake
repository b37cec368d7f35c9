# sortie_layer(NAME [USES layer...] [PUBLIC library...] [PRIVATE library...] [EXCEPT file...])
#
# Makes the library sortie_NAME from this folder's sources, and the program NAME_test from the same folder below
# tests/unit. The test links the whole layer and only the layers that it names, so reaching further fails to link.
function(sortie_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;PUBLIC;PRIVATE;EXCEPT")
  list(TRANSFORM layer_USES PREPEND sortie_)
  foreach(used IN LISTS layer_USES)
    if(NOT TARGET ${used})
      message(FATAL_ERROR "The layer ${name} uses ${used}, which does not come before it")
    endif()
  endforeach()

  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  list(REMOVE_ITEM sources ${layer_EXCEPT})
  add_library(sortie_${name} STATIC ${sources})
  target_include_directories(sortie_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(sortie_${name} PUBLIC ${layer_USES} ${layer_PUBLIC} PRIVATE ${layer_PRIVATE})

  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
  file(GLOB tests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/unit/${folder}/*.cpp)
  if(SORTIE_TESTS AND tests)
    add_executable(${name}_test ${tests})
    # Optimising GoogleTest's macros costs minutes and checks nothing.
    target_compile_options(${name}_test PRIVATE -O0 -fPIC)
    target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests/unit)
    target_link_libraries(${name}_test PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,sortie_${name}> GTest::gmock_main)
    gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 TEST_PREFIX ${name}. NO_PRETTY_VALUES
      PROPERTIES TIMEOUT 600)
  endif()
endfunction()
