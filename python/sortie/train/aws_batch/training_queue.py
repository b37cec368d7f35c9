"""`sagemaker.train.aws_batch.training_queue`, a path of version 3 of the SDK."""

from sortie.aws_batch.training_queue import TrainingQueue

__all__ = ["TrainingQueue"]
