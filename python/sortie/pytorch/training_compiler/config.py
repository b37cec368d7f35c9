"""`sagemaker.pytorch.training_compiler.config`, where the SDK defines these names."""

from sortie.training_compiler import TrainingCompilerConfig

__all__ = ["TrainingCompilerConfig"]
