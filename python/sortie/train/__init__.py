"""`sagemaker.train`, a path of version 3 of the SDK."""

from sortie.modules.train.model_trainer import ModelTrainer

__all__ = ["ModelTrainer"]
