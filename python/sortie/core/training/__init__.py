"""`sagemaker.core.training`, a path of version 3 of the SDK."""
