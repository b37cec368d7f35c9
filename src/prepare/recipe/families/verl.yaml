rows:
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
