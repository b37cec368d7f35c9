sortie_layer(metric_rules USES job)

# It is not linked: it is a LazyLibrary.
pkg_check_modules(pcre2 REQUIRED libpcre2-8)
target_include_directories(sortie_metric_rules SYSTEM PRIVATE ${pcre2_INCLUDE_DIRS})
