sortie_layer(hosting USES launch sagemaker staging)
