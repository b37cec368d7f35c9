sortie_layer(sdk USES launch sagemaker staging)
