sortie_layer(backend USES check runs)
