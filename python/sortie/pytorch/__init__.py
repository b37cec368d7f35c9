"""The SDK's `sagemaker.pytorch`."""

from sortie.pytorch.estimator import PyTorch
from sortie.training_compiler import TrainingCompilerConfig

__all__ = ["PyTorch", "TrainingCompilerConfig"]
