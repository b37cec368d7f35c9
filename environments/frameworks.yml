# Libraries and tools that ordinary training code is written with.
name: sortie-frameworks
channels: [conda-forge]
dependencies:
  - python=3.11
  - pytorch-cpu
  - lightning
  - transformers
  - accelerate
  - uv
  - setuptools-scm
  - pip
  - numpy
