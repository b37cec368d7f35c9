"""`sagemaker.core.transformer`, a path of version 3 of the SDK."""

from sortie.transformer import Transformer

__all__ = ["Transformer"]
