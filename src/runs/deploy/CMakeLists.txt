sortie_layer(deploy USES runs sagemaker staging)
