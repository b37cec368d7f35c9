pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-8)
sortie_layer(metrics USES backend PRIVATE PkgConfig::pcre2)
