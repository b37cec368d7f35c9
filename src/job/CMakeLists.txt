sortie_layer(job USES config bundle)
