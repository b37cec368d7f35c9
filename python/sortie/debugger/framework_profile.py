"""`sagemaker.debugger.framework_profile`, where the SDK defines these names."""

from sortie.debugger import FrameworkProfile

__all__ = ["FrameworkProfile"]
