"""`sagemaker.debugger.profiler`, where the SDK defines these names."""

from sortie.debugger import Profiler

__all__ = ["Profiler"]
