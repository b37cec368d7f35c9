"""`sagemaker.debugger.profiler_config`, where the SDK defines these names."""

from sortie.debugger import ProfilerConfig

__all__ = ["ProfilerConfig"]
