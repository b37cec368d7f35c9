sortie_layer(engines USES catalog rules record aws)
