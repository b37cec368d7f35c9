# libsortie: the public header over the layers. The program does not use it, because loading it would slow every start.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(sortie_library SHARED ${sources})
target_include_directories(sortie_library PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(sortie_library INTERFACE cxx_std_17)
target_compile_definitions(sortie_library PRIVATE SORTIE_LIBRARY_BUILD SORTIE_VERSION="${PROJECT_VERSION}")
target_link_libraries(sortie_library PRIVATE sortie_api)
# It is never unloaded, because a thread of ours may still wait for a job's supervisor.
target_link_options(sortie_library PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
set_target_properties(sortie_library PROPERTIES
  OUTPUT_NAME sortie EXPORT_NAME sortie
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
