"""`sagemaker.core.config`, a path of version 3 of the SDK."""

from sortie.config import load_sagemaker_config

__all__ = ["load_sagemaker_config"]
