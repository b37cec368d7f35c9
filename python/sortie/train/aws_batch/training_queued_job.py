"""`sagemaker.train.aws_batch.training_queued_job`, a path of version 3 of the SDK."""

from sortie.aws_batch.training_queued_job import TrainingQueuedJob

__all__ = ["TrainingQueuedJob"]
