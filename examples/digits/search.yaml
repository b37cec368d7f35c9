# Finds a good rate and batch size in few epochs. `sortie run search.yaml`, then `sortie report last`.
base_job_name: digits
entry_point: train.py
source_dir: src
distribution: torchrun
hyperparameters:
  epochs: 20
metric_definitions:  # Without them, the script's closing line would be one more reading.
  - {Name: loss, Regex: 'loss=(\S+)'}
  - {Name: accuracy, Regex: 'accuracy=(\S+)'}
objective: {maximize: accuracy}
sweep:
  search:
    hyperparameters.lr: {log: [1e-5, 1]}
    hyperparameters.batch-size: {choice: [16, 32, 64, 128]}
  trials: 16
  seed: 400913
  max_parallel: 2
  early_stop: true
