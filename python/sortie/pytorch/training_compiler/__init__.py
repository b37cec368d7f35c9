"""The SDK's `sagemaker.pytorch.training_compiler`."""

from sortie.training_compiler import TrainingCompilerConfig

__all__ = ["TrainingCompilerConfig"]
