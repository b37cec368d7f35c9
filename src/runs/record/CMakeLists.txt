sortie_layer(record USES config)
