sortie_layer(sagemaker USES backend image staging)
