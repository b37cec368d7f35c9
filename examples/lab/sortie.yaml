# What the whole lab shares. Every job file in or below this folder starts from it.
vars:
  root: s3://${oc.env:LAB_BUCKET,vision-lab}/${oc.env:USER,shared}

instance_aliases:
  small: ml.g5.2xlarge
  a100: ml.p4d.24xlarge
  h100: ml.p5.48xlarge

backend: sagemaker
region: us-west-2
role: ${oc.env:LAB_ROLE,SageMakerRole}
output_path: ${vars.root}/output/${job_name}
checkpoint_s3_uri: ${vars.root}/checkpoints/${job_name}
tags:
  lab: vision
  owner: ${oc.env:USER,shared}

image:
  dockerfile: docker/Dockerfile
  update_dockerfile: docker/Dockerfile.update
  repository: vision-lab/train

# The image's toolkit would overwrite NCCL_DEBUG.
runner: sortie
environment:
  NCCL_DEBUG: WARN
  TORCH_NCCL_ASYNC_ERROR_HANDLING: 1

# From your shell. They reach the script as variables, and are masked in its log.
secrets:
  HF_TOKEN: {optional: true}
  WANDB_API_KEY: {optional: true}

metric_definitions:
  - {Name: loss, Regex: 'loss (\S+)'}

targets:
  local:
    backend: local
    instance_type: null
    instance_count: 1
    inputs: {train: data}
  spot:
    use_spot_instances: true
    max_wait: 2d
  a100-queue:
    instance_type: a100
    queue: {name: vision-a100, share: research, priority: 10}
  h100-queue:
    instance_type: h100
    queue: {name: vision-h100, share: research, priority: 10}
