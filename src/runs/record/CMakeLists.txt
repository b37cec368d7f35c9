sortie_layer(record USES engines)
