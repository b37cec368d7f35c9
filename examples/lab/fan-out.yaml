# One job for each split. The number that ends a file's name also names that job's results.
base_job_name: line-fit
entry_point: train.py
source_dir: src
hyperparameters: arguments.yaml
distribution: torchrun
instance_type: small
max_run: 12h
sweep:
  files: {inputs.train: splits/part-*.csv}
  max_parallel: 2
output_path: ${vars.root}/output/part-${sweep.number}
environment:
  WANDB_NAME: part-${sweep.number}
