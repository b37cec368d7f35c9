# sortie_embed(LAYER NAMESPACE FUNCTION FILE)
#
# Defines `std::string_view NAMESPACE::FUNCTION()` in a layer, which returns the bytes of FILE. The layer declares it.
function(sortie_embed layer namespace function file)
  cmake_path(ABSOLUTE_PATH file)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded_${function}.cpp)
  file(RELATIVE_PATH relative ${CMAKE_CURRENT_BINARY_DIR} ${file})
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
// ccache:disable (it does not see that the embedded file has changed)
#include <string_view>
namespace @namespace@ {
std::string_view @function@() {
  static constexpr unsigned char bytes[] = {
#embed "@relative@"
  };
  return {reinterpret_cast<const char*>(bytes), sizeof bytes};
}
}
]])
  set_source_files_properties(${source} PROPERTIES
    OBJECT_DEPENDS ${file} COMPILE_OPTIONS -Wno-c++26-extensions SKIP_UNITY_BUILD_INCLUSION ON)
  target_sources(sortie_${layer} PRIVATE ${source})
endfunction()
