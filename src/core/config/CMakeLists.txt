pkg_check_modules(yaml REQUIRED IMPORTED_TARGET GLOBAL yaml-0.1)
find_package(nlohmann_json REQUIRED)
sortie_layer(config USES base PRIVATE PkgConfig::yaml nlohmann_json::nlohmann_json)
