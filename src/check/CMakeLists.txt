sortie_layer(check USES contract)
