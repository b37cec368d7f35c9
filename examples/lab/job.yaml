base_job_name: line-fit
entry_point: train.py
source_dir: src
hyperparameters: arguments.yaml
inputs:
  train: ${vars.root}/data/
distribution: torchrun
instance_type: small
instance_count: 2
max_run: 12h
