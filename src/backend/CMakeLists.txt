sortie_layer(backend USES catalog check runs aws)
