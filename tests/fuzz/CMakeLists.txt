# Every preset knows these files, so that the linter reads them. Only the preset `fuzz` can link the program.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(fuzzer EXCLUDE_FROM_ALL ${sources})
target_link_libraries(fuzzer PRIVATE sortie_config)

if(SORTIE_FUZZ)
  # The parsers alone: their whole layers would take ten times as long to compile.
  set(parsers
    aws/xml.cpp
    backend/kubernetes/stamped_lines.cpp
    backend/node_results.cpp
    backend/slurm/state.cpp
    backend/slurm/time_limit.cpp
    bundle/ignore_rules.cpp
    contract/hydra_words.cpp
    hyperpod/overrides.cpp
    image/dockerfile.cpp
    image/dockerignore.cpp
    runs/status.cpp)
  list(TRANSFORM parsers PREPEND ${PROJECT_SOURCE_DIR}/src/)
  add_library(fuzzed_parsers STATIC EXCLUDE_FROM_ALL ${parsers})
  target_link_libraries(fuzzed_parsers PUBLIC sortie_config)
  target_link_libraries(fuzzer PRIVATE fuzzed_parsers)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
