sortie_layer(kubernetes USES engines staging)
