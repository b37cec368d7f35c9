sortie_layer(staging USES base bundle aws)
