find_package(CLI11 REQUIRED)
sortie_layer(cli USES launch sdk hyperpod PRIVATE CLI11::CLI11 EXCEPT main.cpp)
set_source_files_properties(parse.cpp PROPERTIES COMPILE_DEFINITIONS SORTIE_VERSION="${PROJECT_VERSION}")

add_executable(sortie main.cpp)
target_link_libraries(sortie PRIVATE sortie_cli)
