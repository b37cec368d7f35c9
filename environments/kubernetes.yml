# A one-node cluster for the tests.
name: sortie-kubernetes
channels: [conda-forge]
dependencies:
  - kubernetes-server=1.34
  - kubernetes-node=1.34
  - kubernetes-client=1.34
  - etcd
  - coredns
