add_executable(aws_probe probe.cpp)
target_link_libraries(aws_probe PRIVATE sortie_staging)
