sortie_layer(job USES config catalog bundle search)
