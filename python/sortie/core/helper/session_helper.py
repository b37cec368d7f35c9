"""`sagemaker.core.helper.session_helper`, a path of version 3 of the SDK."""

from sortie.session import Session, get_execution_role

__all__ = ["Session", "get_execution_role"]
