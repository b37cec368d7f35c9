"""The launcher of each distribution: torchrun, mpirun and PyTorch/XLA."""
