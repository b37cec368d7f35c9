sortie_layer(local USES engines staging)
