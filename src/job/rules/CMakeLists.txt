sortie_layer(rules USES node)
