# Finds a good rate and batch size in few epochs. `sortie run search.yaml`, then `sortie report last`.
base_job_name: digits
entry_point: train.py
source_dir: src
distribution: torchrun
hyperparameters:
  epochs: 20
objective: {maximize: accuracy}
sweep:
  search:
    hyperparameters.lr: {log: [1e-5, 1]}
    hyperparameters.batch-size: {choice: [16, 32, 64, 128]}
  trials: 16
  max_parallel: 2
  early_stop: true
