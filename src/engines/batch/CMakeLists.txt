sortie_layer(batch USES sagemaker)
