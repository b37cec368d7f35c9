sortie_layer(local USES backend)
