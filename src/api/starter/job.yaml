# Run it:           sortie run job.yaml
# Change a value:   sortie run job.yaml hyperparameters.epochs=5
# See every key:    sortie schema --markdown
entry_point: train.py
source_dir: .

# The script gets --epochs 3 --lr 0.001.
hyperparameters:
  epochs: 3
  lr: 1e-3

# Several nodes, each with one rank for each GPU:
# instance_count: 2
# distribution: torchrun

# The script finds this folder in SM_CHANNEL_TRAIN:
# inputs:
#   train: data/
