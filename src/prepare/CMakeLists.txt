sortie_layer(prepare USES image recipe metric_rules ${engines})

list(TRANSFORM engines REPLACE .+ [[#include "engines/\0/\0.hpp"]] OUTPUT_VARIABLE includes)
list(TRANSFORM engines APPEND "::engine_info()" OUTPUT_VARIABLE infos)
list(JOIN includes "\n" includes)
list(JOIN infos ", " infos)
configure_file(registered.cpp.in registered.cpp @ONLY)
target_sources(sortie_prepare PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/registered.cpp)
