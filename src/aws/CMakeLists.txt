pkg_check_modules(pugixml REQUIRED IMPORTED_TARGET GLOBAL pugixml)
sortie_layer(aws USES container PRIVATE PkgConfig::pugixml ${CMAKE_DL_LIBS})

# Opened on first use, so that commands which never call AWS do not pay for loading its 39 libraries.
find_package(aws-cpp-sdk-core REQUIRED)
find_package(aws-crt-cpp REQUIRED)
find_package(CURL REQUIRED)
file(GLOB module_sources CONFIGURE_DEPENDS module/*.cpp)
add_library(sortie_aws_module MODULE ${module_sources})
target_include_directories(sortie_aws_module PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(sortie_aws_module PRIVATE SORTIE_VERSION="${PROJECT_VERSION}")
target_link_libraries(sortie_aws_module PRIVATE aws-cpp-sdk-core AWS::aws-crt-cpp CURL::libcurl)
set_target_properties(sortie_aws_module PROPERTIES
  PREFIX "" OUTPUT_NAME aws LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/sortie CXX_VISIBILITY_PRESET hidden)
add_dependencies(sortie_aws sortie_aws_module)
