sortie_layer(engines USES catalog rules aws)
