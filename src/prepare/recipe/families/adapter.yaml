shared: &adapter
  family: adapter
  needs: gpu
  repository:
    address: https://github.com/aws/sagemaker-hyperpod-training-adapter-for-nemo.git
    variable: TRAINING_ADAPTER_GIT
  scripts:
    llama: examples/llama/llama_pretrain.py
    mistral: examples/mistral/mistral_pretrain.py
    mixtral: examples/mixtral/mixtral_pretrain.py
    deepseek: examples/deepseek/deepseek_pretrain.py
    custom: examples/custom_model/custom_pretrain.py
  pack: folder

rows:
  - <<: *adapter
    backends: [sagemaker]
    pack: script
    saved_as: recipe.yaml
    image: {catalog: pytorch-smp, version: 2.4.1}
    keys:
      <<: *as_estimator
      distribution:
        torch_distributed: {enabled: true}
        smdistributed: {modelparallel: {enabled: true, parameters: {placement_strategy: cluster}}}
  - {<<: [*adapter, *in_code], backends: [local, slurm]}
  - {<<: [*adapter, *in_pod], backends: [kubernetes], image: {catalog: pytorch-smp, version: 2.4.1}}
