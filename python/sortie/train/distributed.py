"""`sagemaker.train.distributed`, a path of version 3 of the SDK."""

from sortie.modules.distributed import MPI, SMP, Torchrun

__all__ = ["MPI", "SMP", "Torchrun"]
