"""The SDK's `sagemaker.aws_batch`."""
