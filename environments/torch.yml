# What the examples train with.
name: sortie-torch
channels: [conda-forge]
dependencies:
  - python=3.11
  - pytorch-cpu
  - scikit-learn
  - hydra-core
  - openmpi
  - mpi4py
  - pip
