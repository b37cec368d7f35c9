"""The SDK's `sagemaker.config`."""

from sortie.config.config import load_sagemaker_config

__all__ = ["load_sagemaker_config"]
