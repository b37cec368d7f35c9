# The packages that tools/refresh_catalog.py reads.
name: sortie-catalog
channels: [conda-forge]
dependencies:
  - python=3.12
  - sagemaker-python-sdk<3
  - botocore
  - moto
