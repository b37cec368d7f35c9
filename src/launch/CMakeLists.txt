sortie_layer(launch USES aws recipe report ${backends})

list(TRANSFORM backends REPLACE .+ [[#include "backend/\0/\0.hpp"]] OUTPUT_VARIABLE includes)
list(TRANSFORM backends APPEND "::backend_kind()" OUTPUT_VARIABLE kinds)
list(JOIN includes "\n" includes)
list(JOIN kinds ", " kinds)
configure_file(registered.cpp.in registered.cpp @ONLY)
target_sources(sortie_launch PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/registered.cpp)

sortie_embed(launch sortie::launch starter_job starter/job.yaml)
sortie_embed(launch sortie::launch starter_script starter/train.py)
