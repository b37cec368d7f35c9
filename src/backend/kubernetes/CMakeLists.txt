sortie_layer(kubernetes USES backend staging)
