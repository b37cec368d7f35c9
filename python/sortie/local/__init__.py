"""The SDK's `sagemaker.local`."""

from sortie.local.local_session import LocalSession

__all__ = ["LocalSession"]
