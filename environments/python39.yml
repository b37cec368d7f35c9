# The oldest Python that the Python package supports.
name: sortie-python39
channels: [conda-forge]
dependencies:
  - python=3.9
