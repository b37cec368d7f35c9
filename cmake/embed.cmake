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
    OBJECT_DEPENDS ${file} SKIP_UNITY_BUILD_INCLUSION ON
    COMPILE_OPTIONS $<IF:$<CXX_COMPILER_ID:Clang>,-Wno-c23-extensions,-Wno-c++26-extensions>)
  target_sources(sortie_${layer} PRIVATE ${source})
endfunction()

# sortie_zip_python(ARCHIVE FOLDER)
#
# Makes ARCHIVE in this build folder from the Python and data files below FOLDER. The same files give the same bytes.
function(sortie_zip_python archive folder)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*.py ${folder}/*.json ${folder}/*.txt)
  list(TRANSFORM files PREPEND ${folder}/ OUTPUT_VARIABLE paths)
  add_custom_command(
    OUTPUT ${archive}
    COMMAND ${CMAKE_COMMAND} -E env TZ=UTC
            ${CMAKE_COMMAND} -E tar cf ${CMAKE_CURRENT_BINARY_DIR}/${archive} --format=zip --mtime=2000-01-01 ${files}
    WORKING_DIRECTORY ${folder}
    DEPENDS ${paths})
endfunction()
