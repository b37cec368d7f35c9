shared: &llmft
  family: llmft
  needs: gpu
  module: amzn_awsllm_fine_tuning.train_hp
  image: {published: llmft}

rows:
  - {<<: *in_channel, family: llmft, backends: [sagemaker], needs: gpu, image: {published: llmft}}
  - {<<: [*llmft, *in_code], backends: [local, slurm]}
  - {<<: [*llmft, *in_pod], backends: [kubernetes]}
