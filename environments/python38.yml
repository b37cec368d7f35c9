# The oldest Python that the node runner supports.
name: sortie-python38
channels: [conda-forge]
dependencies:
  - python=3.8
  - pip
