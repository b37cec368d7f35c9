sortie_built_in(xxhash xxhash.h)
sortie_layer(base PUBLIC fmt::fmt-header-only Threads::Threads PRIVATE BuiltIn::xxhash ${CMAKE_DL_LIBS})
