"""The SDK's `sagemaker.huggingface`."""

from sortie.huggingface.estimator import HuggingFace
from sortie.training_compiler import TrainingCompilerConfig

__all__ = ["HuggingFace", "TrainingCompilerConfig"]
