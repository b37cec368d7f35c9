"""The SDK's `sagemaker.training_compiler`."""

from sortie.training_compiler.config import TrainingCompilerConfig

__all__ = ["TrainingCompilerConfig"]
