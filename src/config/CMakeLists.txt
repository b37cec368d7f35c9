sortie_built_in(yaml yaml.h)
find_package(nlohmann_json REQUIRED)
sortie_layer(config USES base PRIVATE BuiltIn::yaml nlohmann_json::nlohmann_json)
