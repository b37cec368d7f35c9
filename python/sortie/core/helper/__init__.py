"""`sagemaker.core.helper`, a path of version 3 of the SDK."""
