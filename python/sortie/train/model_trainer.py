"""`sagemaker.train.model_trainer`, a path of version 3 of the SDK."""

from sortie.modules.train.model_trainer import Mode, ModelTrainer

__all__ = ["Mode", "ModelTrainer"]
