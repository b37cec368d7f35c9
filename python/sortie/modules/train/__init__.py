"""The SDK's `sagemaker.modules.train`."""

from sortie.modules.train.model_trainer import ModelTrainer

__all__ = ["ModelTrainer"]
