"""`sagemaker.train.aws_batch`, a path of version 3 of the SDK."""
