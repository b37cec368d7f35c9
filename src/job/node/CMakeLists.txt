sortie_layer(node USES job remote)

# The node runner travels inside the program, as one file that Python can run.
set(runner_folder ${PROJECT_SOURCE_DIR}/runner)
file(GLOB_RECURSE runner_files CONFIGURE_DEPENDS RELATIVE ${runner_folder} ${runner_folder}/*.py)
list(TRANSFORM runner_files PREPEND ${runner_folder}/ OUTPUT_VARIABLE runner_paths)
add_custom_command(
  OUTPUT runner.pyz
  COMMAND ${CMAKE_COMMAND} -E env TZ=UTC
          ${CMAKE_COMMAND} -E tar cf ${CMAKE_CURRENT_BINARY_DIR}/runner.pyz --format=zip --mtime=2000-01-01 ${runner_files}
  WORKING_DIRECTORY ${runner_folder}
  DEPENDS ${runner_paths})
sortie_embed(node sortie::node setup_masker mask_setup.sh)
sortie_embed(node sortie::node runner_archive ${CMAKE_CURRENT_BINARY_DIR}/runner.pyz)
sortie_embed(node sortie::node code_unpacker unpack_code.sh)
