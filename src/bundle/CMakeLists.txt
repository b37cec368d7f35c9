sortie_layer(bundle USES base)
