sortie_layer(sdk USES hosting launch sagemaker staging)
