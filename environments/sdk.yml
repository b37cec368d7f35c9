# The real SageMaker Python SDK: tests/python and bench compare with it, and tools/refresh_catalog.py reads its tables.
name: sortie-sdk
channels: [conda-forge]
dependencies:
  - python=3.12
  - sagemaker-python-sdk=2.245
  - botocore
  - ipython
  - moto
  - omegaconf
  - time
