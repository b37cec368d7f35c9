sortie_layer(prepare USES image recipe script metric_rules ${engines})

list(TRANSFORM engines REPLACE .+ [[namespace \0 { EngineInfo engine_info()]] OUTPUT_VARIABLE declarations)
list(TRANSFORM engines APPEND "::engine_info()" OUTPUT_VARIABLE infos)
list(JOIN declarations "; }\n" declarations)
list(JOIN infos ", " infos)
configure_file(registered.cpp.in registered.cpp @ONLY)
target_sources(sortie_prepare PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/registered.cpp)
# In an object file of its own, so that a test can link a fake engine in its place.
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/registered.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
