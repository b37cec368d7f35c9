sortie_layer(bundle USES base config)

# Neither is linked: each is a LazyLibrary.
pkg_check_modules(isal REQUIRED libisal)
pkg_check_modules(archive REQUIRED libarchive)
target_include_directories(sortie_bundle SYSTEM PRIVATE ${isal_INCLUDE_DIRS} ${archive_INCLUDE_DIRS})
