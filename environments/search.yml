# The peers of `./dev bench search` and `./dev bench arrays`. Optuna's GP sampler needs PyTorch and SciPy.
name: sortie-search
channels: [conda-forge]
dependencies:
  - python=3.11
  - optuna
  - pytorch-cpu
  - scipy
  - submitit
