training_recipe: {run: {name: tiny, out: "${paths.model}"}, trainer: {num_nodes: 2}, model: {lr: "${vars.lr}"}}
entry_point: train.py
source_dir: src
vars: {lr: 3e-4}
