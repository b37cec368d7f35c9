sortie_layer(runs USES config)
