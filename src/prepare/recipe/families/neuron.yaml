shared: &neuron
  family: neuron
  needs: trn
  repository:
    address: https://github.com/aws-neuron/neuronx-distributed-training.git
    variable: TRAINING_NEURON_GIT
  script: examples/training_orchestrator.py
  pack: content

rows:
  - <<: *neuron
    backends: [sagemaker]
    saved_as: recipe.yaml
    image: {catalog: hyperpod-recipes-neuron, version: 2.1.2}
    keys: *as_estimator
  - <<: *neuron
    backends: [slurm]
    script: examples/train.sh
    pack: folder
    saved_as: examples/conf/launcher_config.yaml
    keys:
      working_dir: examples
      # The script starts torchrun itself, from these.
      environment:
        CONF_FILE: launcher_config
        COMPILE: "${oc.select:recipe.run.compile,0}"
        SLURM_NTASKS: "${node.count}"
        SLURM_NODEID: "${node.rank}"
  - <<: *neuron
    backends: [kubernetes]
    saved_as: conf/launcher_config.yaml
    keys:
      distribution: torchrun
      args: [--config-path=conf, --config-name=launcher_config]
      setup: ["ulimit -n 65535 || true"]
      kubernetes: {capabilities: [IPC_LOCK]}
      environment:
        XLA_DISABLE_FUNCTIONALIZATION: "0"
        MALLOC_ARENA_MAX: "128"
        HYDRA_FULL_ERROR: "1"
        CREATE_TB_LOGGER: "True"
        CHECKPOINT_CALLBACK: "True"
