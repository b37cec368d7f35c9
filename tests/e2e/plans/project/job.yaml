entry_point: train.py
source_dir: src
instance_count: 2
distribution: torchrun
vars: {lr: 3e-4}
hyperparameters: {lr: "${vars.lr}", out: "${paths.model}/${job_name}", sizes: [1, 2], note: "it's $HOME"}
environment: {RANK_OF_NODE: "${node.rank}"}
secrets: [HF_TOKEN]
inputs: {train: data}
max_run: 2h
