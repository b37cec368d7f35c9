rows:
  - {<<: *as_nova, family: evaluation, backends: [sagemaker], image: {published: evaluation}}
  - family: evaluation
    backends: [kubernetes]
    saved_as: /app/configuration/recipe.yaml
    image: {published: evaluation}
    fixed: {kubernetes: {kind: PyTorchJob}}
    keys:
      environment: {CONFIG_FILE_PATH: /app/configuration/recipe.yaml}
      kubernetes: {restart_policy: OnFailure}
