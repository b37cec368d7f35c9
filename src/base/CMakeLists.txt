pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
sortie_layer(base PUBLIC fmt::fmt-header-only Threads::Threads PRIVATE PkgConfig::xxhash ${CMAKE_DL_LIBS})
