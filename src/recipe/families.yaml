# How each family of recipes starts on each back end. `batch` counts as `sagemaker`. The first row that fits is taken.
#
#   needs        the processor of the instance type: gpu or trn
#   repository   where the training code is; `variable` names another address
#   scripts      the entry script, by the variant that routing found; `script` when there is only one
#   module       in place of a script. With neither, the image's own entry point starts
#   pack         what travels: the `script` alone, its folder's `content` at the top, or that `folder` under its own path
#   saved_as     the resolved recipe: a path in the code, an absolute path in the pod, or `channel:` and a file name
#   part         the one section of the recipe that is saved
#   image        the default: `catalog`, a framework of the catalog, or `published`, a table in the collection
#   keys         job keys that the user's own are merged over; `fixed` ones win over the user's
#   account_variable   gets the AWS account
#
# Values may refer to ${recipe.*}, ${recipe_folder} (as the script finds it), ${instance_type},
# ${region}, ${init_image} and the job's late values.

shared:
  adapter: &adapter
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
  nemo: &nemo
    family: nemo
    needs: gpu
    repository: {address: "https://github.com/NVIDIA/NeMo.git", ref: v2.0.0rc0}
    scripts:
      gpt: examples/nlp/language_modeling/megatron_gpt_pretraining.py
      t5: examples/nlp/language_modeling/megatron_t5_pretraining.py
      bert: examples/nlp/language_modeling/megatron_bert_pretraining.py
    pack: folder
  neuron: &neuron
    family: neuron
    needs: trn
    repository:
      address: https://github.com/aws-neuron/neuronx-distributed-training.git
      variable: TRAINING_NEURON_GIT
    script: examples/training_orchestrator.py
    pack: content
  llmft: &llmft
    family: llmft
    needs: gpu
    module: amzn_awsllm_fine_tuning.train_hp
    image: {published: llmft}
  in_code: &in_code
    saved_as: recipe.yaml
    keys:
      distribution: torchrun
      args: ["--config-path=${recipe_folder}", --config-name=recipe.yaml]
  in_pod: &in_pod
    saved_as: /config/config.yaml
    keys: &pod_keys
      distribution: torchrun
      args: [--config-path=/config, --config-name=config.yaml]
      kubernetes: {capabilities: [IPC_LOCK]}
  as_estimator: &as_estimator
    distribution: torchrun
    hyperparameters: {config-path: "${recipe_folder}", config-name: recipe.yaml}
  in_channel: &in_channel
    saved_as: "channel:recipe.yaml"
    keys:
      hyperparameters: &recipe_in_channel {sagemaker_recipe_local_path: /opt/ml/input/data/recipe/recipe.yaml}
  as_nova: &as_nova
    saved_as: "channel:recipe.yaml"
    keys:
      debugger_hook_config: false
      disable_profiler: true
      hyperparameters:
        <<: *recipe_in_channel
        model_type: "${oc.select:recipe.run.model_type,'null'}"

rows:
  - {<<: *in_code, family: own, backends: [local, slurm, kubernetes]}
  - {family: own, backends: [sagemaker], saved_as: recipe.yaml, keys: *as_estimator}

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

  - {<<: [*nemo, *in_code], backends: [local, slurm]}
  - {<<: [*nemo, *in_pod], backends: [kubernetes]}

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

  - {<<: *in_channel, family: llmft, backends: [sagemaker], needs: gpu, image: {published: llmft}}
  - {<<: [*llmft, *in_code], backends: [local, slurm]}
  - {<<: [*llmft, *in_pod], backends: [kubernetes]}

  - {<<: *in_channel, family: verl, backends: [sagemaker], needs: gpu, image: {published: verl}}
  - {<<: *in_channel, family: verl-ray, backends: [sagemaker], needs: gpu, image: {published: verl}}
  - <<: *in_pod
    family: verl
    backends: [kubernetes]
    needs: gpu
    image: {published: verl}
    without_program: AWS does not publish what starts verl's SFT and DPO in a pod, so the image's own entry point runs
  - family: verl-ray
    backends: [kubernetes]
    needs: gpu
    module: verl.trainer.main_ppo
    saved_as: /config/verl_config.yaml
    part: training_config
    image: {published: verl}
    fixed: {kubernetes: {kind: RayJob}}
    keys:
      args: [--config-path, /config, --config-name, verl_config]
      environment:
        TRAIN_FILES: "${oc.select:recipe.training_config.data.train_files}"
        VAL_FILES: "${oc.select:recipe.training_config.data.val_files}"
      kubernetes:
        resources:
          cpu: "${oc.select:recipe.ray_cluster.worker_nodes.cpu,16}"
          memory: "${oc.select:recipe.ray_cluster.worker_nodes.memory,48Gi}"
          nvidia.com/gpu: "${oc.select:recipe.ray_cluster.worker_nodes.gpu,${oc.select:recipe.training_config.trainer.n_gpus_per_node}}"
        limits:
          cpu: "${oc.select:recipe.ray_cluster.worker_nodes.cpuLimit}"
          memory: "${oc.select:recipe.ray_cluster.worker_nodes.memoryLimit}"
        ray:
          version: 2.46.0
          workers: "${oc.select:recipe.ray_cluster.worker_nodes.replicas}"
          head_resources:
            cpu: "${oc.select:recipe.ray_cluster.head_node.cpu,4}"
            memory: "${oc.select:recipe.ray_cluster.head_node.memory,16Gi}"
            nvidia.com/gpu: "${oc.select:recipe.ray_cluster.head_node.gpu,0}"

  - family: checkpointless
    backends: [kubernetes]
    needs: gpu
    scripts:
      llama-pretrain: /opt/amazon/examples/llama3/llama3_70b_pretrain_checkpointless.py
      llama-lora: /opt/amazon/examples/llama3/llama3_70b_peft_checkpointless.py
      gpt_oss-fine_tuning: /opt/amazon/examples/gpt_oss/gpt_oss_120b_full_finetune_checkpointless.py
      gpt_oss-lora: /opt/amazon/examples/gpt_oss/gpt_oss_120b_peft_checkpointless.py
    saved_as: /config/config.yaml
    image: {published: checkpointless}
    keys:
      <<: *pod_keys
      environment: {HPCT_USE_ROOTLESS: "1", INPROCESS_RESTART: "1", INPROCESS_RESTART_TIMEOUT: "1800"}
      # The recipes' pre_script sets a kernel parameter.
      kubernetes: {kind: HyperPodPyTorchJob, privileged: true}

  - {<<: *as_nova, family: nova, backends: [sagemaker], needs: gpu, image: {published: nova}}
  - {<<: *as_nova, family: nova-ppo, backends: [sagemaker], needs: gpu, image: {published: nova}}
  - {<<: *as_nova, family: nova-rft, backends: [sagemaker], needs: gpu, image: {published: nova}}
  - {<<: *as_nova, family: nova-distillation, backends: [sagemaker], image: {published: nova}}
  - family: nova
    backends: [kubernetes]
    needs: gpu
    saved_as: /config/config.yaml
    image: {published: nova}
    account_variable: X_AMZ_SOURCE_ACCOUNT
    fixed: {kubernetes: {kind: PyTorchJob}}
    keys:
      environment: {AWS_REGION: "${region}", INSTANCE_TYPE: "${instance_type}"}
      kubernetes:
        master: true
        restart_policy: OnFailure
        capabilities: [IPC_LOCK]
        tolerations: [{key: sagemaker.amazonaws.com/RestrictedNode, operator: Equal, value: Worker, effect: NoSchedule}]
        affinity:
          required:
            node.kubernetes.io/instance-type: ["${instance_type}"]
            sagemaker.amazonaws.com/instance-group-type: [Restricted]
        volumes:
          - {mount: /sagemaker/fsx/main, host_path: /sagemaker/fsx/main, host_path_type: DirectoryOrCreate}
          - {mount: /sagemaker/fsx/output_artifacts, host_path: /sagemaker/fsx/output_artifacts, host_path_type: DirectoryOrCreate}
          - &cluster_logs {mount: /var/log/aws/clusters, host_path: /var/log/aws/clusters, host_path_type: DirectoryOrCreate}
          - {mount: /tmp, host_path: /opt/dlami/nvme}
        init_containers:
          - name: init
            image: "${init_image}"
            volumes:
              - {mount: /sagemaker/fsx/init, host_path: /sagemaker/fsx/init, host_path_type: DirectoryOrCreate}
              - *cluster_logs
              - {mount: /etc/kubernetes/pki/ca.crt, host_path: /etc/kubernetes/pki/ca.crt, host_path_type: File, read_only: true}

  - {<<: *as_nova, family: evaluation, backends: [sagemaker], image: {published: evaluation}}
  - family: evaluation
    backends: [kubernetes]
    saved_as: /app/configuration/recipe.yaml
    image: {published: evaluation}
    fixed: {kubernetes: {kind: PyTorchJob}}
    keys:
      environment: {CONFIG_FILE_PATH: /app/configuration/recipe.yaml}
      kubernetes: {restart_policy: OnFailure}

# In a container, these models need another version of transformers than their image has. A later row wins.
transformers:
  - {key: model.multi_modal, value: true, version: 4.45.2}
  - {key: model.model_type, value: deepseek_r1, version: 4.48.2}
  - {key: model.model_type, value: llama_v4, version: 4.51.3}
  - {key: model.model_type, value: gpt_oss, version: 4.55.0}
