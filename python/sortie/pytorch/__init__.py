"""The SDK's `sagemaker.pytorch`."""

from sortie.exceptions import refuse_names
from sortie.pytorch.estimator import PyTorch
from sortie.pytorch.model import PyTorchModel, PyTorchPredictor
from sortie.training_compiler import TrainingCompilerConfig

__all__ = ["PyTorch", "PyTorchModel", "PyTorchPredictor", "TrainingCompilerConfig"]

refuse_names(globals(), "PyTorchProcessor")
