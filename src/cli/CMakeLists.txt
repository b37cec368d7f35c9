find_package(CLI11 REQUIRED)
sortie_layer(cli USES api deploy sdk hyperpod PRIVATE CLI11::CLI11 EXCEPT main.cpp)
target_compile_definitions(sortie_cli PRIVATE SORTIE_VERSION="${PROJECT_VERSION}")
set_source_files_properties(parse.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON) # CLI11 is slow to compile.
foreach(shell bash zsh fish)
  sortie_embed(cli sortie::cli ${shell}_completion completion/sortie.${shell})
endforeach()

add_executable(sortie main.cpp)
target_link_libraries(sortie PRIVATE sortie_cli)
