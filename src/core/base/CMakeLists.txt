pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)
pkg_check_modules(simdutf REQUIRED IMPORTED_TARGET GLOBAL simdutf)
sortie_layer(base PUBLIC fmt::fmt Threads::Threads PRIVATE PkgConfig::xxhash PkgConfig::simdutf ${CMAKE_DL_LIBS})
