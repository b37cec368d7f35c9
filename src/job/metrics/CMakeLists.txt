pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET GLOBAL libpcre2-8)
sortie_layer(metric_rules USES job PRIVATE PkgConfig::pcre2)
