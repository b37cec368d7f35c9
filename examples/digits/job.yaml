entry_point: train.py
source_dir: src
hyperparameters:
  epochs: 20
  lr: 0.01
distribution: torchrun
instance_count: 2
