# Which learning rate is best? `sortie run sweep.yaml`, then `sortie report last`.
base_job_name: digits
entry_point: train.py
source_dir: src
distribution: torchrun
hyperparameters:
  epochs: 20
sweep:
  grid:
    hyperparameters.lr: [0.0001, 0.0003, 0.001, 0.01, 0.1]
  max_parallel: 2
metric_definitions:
  - {Name: loss, Regex: 'loss=(\S+)'}
  - {Name: accuracy, Regex: 'accuracy=(\S+)'}
objective: {maximize: accuracy}
