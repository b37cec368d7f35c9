# Servers that stand in for AWS in the tests.
name: sortie-aws
channels: [conda-forge]
dependencies:
  - python=3.12
  - minio-server
  - moto
  - flask
  - flask-cors
