sortie_layer(engines USES catalog rules aws)
sortie_embed(engines sortie::engines signature_table ${PROJECT_SOURCE_DIR}/runner/sortie_node/watch/signatures.json)
