pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
sortie_layer(bundle USES base config PRIVATE PkgConfig::isal ${CMAKE_DL_LIBS})

# libarchive is not linked: unpack.cpp opens it on first use.
pkg_check_modules(archive REQUIRED libarchive)
target_include_directories(sortie_bundle SYSTEM PRIVATE ${archive_INCLUDE_DIRS})
