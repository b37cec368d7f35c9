pkg_check_modules(isal REQUIRED IMPORTED_TARGET GLOBAL libisal)
sortie_layer(bundle USES base config PRIVATE PkgConfig::isal)
sortie_embed(bundle sortie::bundle key_file_names ${PROJECT_SOURCE_DIR}/runner/sortie_node/setup/key_files.txt)

# libarchive is not linked: unpack.cpp loads it.
pkg_check_modules(archive REQUIRED libarchive)
target_include_directories(sortie_bundle SYSTEM PRIVATE ${archive_INCLUDE_DIRS})
