"""`sagemaker.core.image_uris`, a path of version 3 of the SDK."""

from sortie.image_uris import retrieve

__all__ = ["retrieve"]
