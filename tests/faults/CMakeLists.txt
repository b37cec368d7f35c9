add_library(failing_disk MODULE failing_disk.cpp)
# Programs without a sanitizer's runtime load it too.
target_compile_options(failing_disk PRIVATE -fno-sanitize=all -U_FORTIFY_SOURCE)
target_link_options(failing_disk PRIVATE -fno-sanitize=all)
target_link_libraries(failing_disk PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(failing_disk PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
