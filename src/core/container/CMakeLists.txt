sortie_layer(container USES config catalog)
