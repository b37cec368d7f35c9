sortie_layer(sagemaker USES engines staging)
