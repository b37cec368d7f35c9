sortie_layer(remote USES base)
