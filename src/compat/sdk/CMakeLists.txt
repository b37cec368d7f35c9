sortie_layer(sdk USES deploy runs sagemaker staging)
