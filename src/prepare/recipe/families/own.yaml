rows:
  - {<<: *in_code, family: own, backends: [local, slurm, kubernetes]}
  - {family: own, backends: [sagemaker], saved_as: recipe.yaml, keys: *as_estimator}
