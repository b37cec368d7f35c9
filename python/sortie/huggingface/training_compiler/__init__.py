"""The SDK's `sagemaker.huggingface.training_compiler`."""

from sortie.training_compiler import TrainingCompilerConfig

__all__ = ["TrainingCompilerConfig"]
