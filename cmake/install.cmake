# What is installed. The folders are fixed, because the program, the library and the AWS module find each other by them.
include(CMakePackageConfigHelpers)

# The component `program` is all that a wheel holds.
set(manual_page ${PROJECT_BINARY_DIR}/sortie.1)
add_custom_command(OUTPUT ${manual_page} COMMAND sortie manual > ${manual_page}.part
  COMMAND ${CMAKE_COMMAND} -E rename ${manual_page}.part ${manual_page} DEPENDS sortie)
add_custom_target(program ALL DEPENDS ${manual_page})

install(TARGETS sortie RUNTIME DESTINATION bin COMPONENT program)
install(TARGETS sortie_aws_module LIBRARY DESTINATION lib/sortie COMPONENT program)
install(FILES ${manual_page} DESTINATION share/man/man1 COMPONENT program)
install(FILES src/cli/completion/sortie.bash DESTINATION share/bash-completion/completions RENAME sortie COMPONENT program)
install(FILES src/cli/completion/sortie.zsh DESTINATION share/zsh/site-functions RENAME _sortie COMPONENT program)
install(FILES src/cli/completion/sortie.fish DESTINATION share/fish/vendor_completions.d COMPONENT program)

write_basic_package_version_file(sortie-config-version.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS sortie_library EXPORT sortie LIBRARY DESTINATION lib COMPONENT library)
install(DIRECTORY include/ DESTINATION include COMPONENT library)
install(EXPORT sortie NAMESPACE sortie:: FILE sortie-config.cmake DESTINATION lib/cmake/sortie COMPONENT library)
install(FILES ${PROJECT_BINARY_DIR}/sortie-config-version.cmake DESTINATION lib/cmake/sortie COMPONENT library)

add_custom_target(installable DEPENDS program sortie_library)
