# What makes the conda package and the wheel: ./dev package.
name: sortie-package
channels: [conda-forge]
dependencies:
  - python=3.12
  - rattler-build
  - patchelf
  - wheel
