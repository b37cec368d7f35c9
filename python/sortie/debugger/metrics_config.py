"""`sagemaker.debugger.metrics_config`, where the SDK defines these names."""

from sortie.debugger import (
    DataloaderProfilingConfig,
    DetailedProfilingConfig,
    HorovodProfilingConfig,
    PythonProfilingConfig,
    SMDataParallelProfilingConfig,
)

__all__ = [
    "DataloaderProfilingConfig",
    "DetailedProfilingConfig",
    "HorovodProfilingConfig",
    "PythonProfilingConfig",
    "SMDataParallelProfilingConfig",
]
