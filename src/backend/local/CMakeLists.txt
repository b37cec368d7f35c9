sortie_layer(local USES backend image staging)
