# Parsing the standard library is half of each file's compile time, and GoogleMock most of a test's.
#
# sortie_precompiled(NAME LIBRARY header...) makes a target whose headers others take with sortie_use_precompiled.
function(sortie_precompiled name library)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT ${PROJECT_BINARY_DIR}/${name}.cpp)
  target_link_libraries(${name} PRIVATE ${library} fmt::fmt)
  target_precompile_headers(${name} PRIVATE ${ARGN})
endfunction()

function(sortie_use_precompiled target name)
  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${target} REUSE_FROM ${name})
  endif()
endfunction()

set(common_headers <algorithm> <array> <chrono> <filesystem> <functional> <map> <memory> <optional> <span> <string>
    <variant> <vector> <fmt/format.h>)
sortie_precompiled(precompiled_for_layers Threads::Threads ${common_headers})
if(SORTIE_TESTS)
  sortie_precompiled(precompiled_for_tests GTest::gmock ${common_headers} <gmock/gmock.h>)
  target_compile_options(precompiled_for_tests PRIVATE -O0 -fPIC)
endif()
