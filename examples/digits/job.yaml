entry_point: train.py
source_dir: src
hyperparameters:
  epochs: 20
  lr: 0.01
distribution: torchrun
instance_count: 2
metric_definitions:
  - {Name: loss, Regex: 'loss=(\S+)'}
  - {Name: accuracy, Regex: 'accuracy=(\S+)'}
targets:
  cloud:
    backend: sagemaker
    role: ${oc.env:SAGEMAKER_ROLE}
    instance_type: ml.c5.xlarge
    framework_version: 2.5.1
