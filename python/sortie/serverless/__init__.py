"""The SDK's `sagemaker.serverless`."""

from sortie.serverless.serverless_inference_config import ServerlessInferenceConfig

__all__ = ["ServerlessInferenceConfig"]
