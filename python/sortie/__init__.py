"""Launches PyTorch training through the `sortie` program. docs/python.md is the manual.

Every name is imported on first use, so that `import sortie` costs nothing.
"""

TYPE_CHECKING = False  # Importing `typing` for it would take longer than all the rest.
if TYPE_CHECKING:
    from sortie._as_sagemaker import install, load_ipython_extension
    from sortie._jobs import attach, check, load, plan, run
    from sortie._run import Run
    from sortie.analytics import HyperparameterTuningJobAnalytics, TrainingJobAnalytics
    from sortie.debugger import Profiler, ProfilerConfig
    from sortie.exceptions import Finding, InvalidJob, JobFailed, SortieError
    from sortie.inputs import TrainingInput
    from sortie.local import LocalSession
    from sortie.model import Model
    from sortie.predictor import Predictor
    from sortie.session import Session, container_def, get_execution_role

    __version__: str

__all__ = [
    "Finding",
    "HyperparameterTuningJobAnalytics",
    "InvalidJob",
    "JobFailed",
    "LocalSession",
    "Model",
    "Predictor",
    "Profiler",
    "ProfilerConfig",
    "Run",
    "Session",
    "SortieError",
    "TrainingInput",
    "TrainingJobAnalytics",
    "attach",
    "check",
    "container_def",
    "get_execution_role",
    "install",
    "load",
    "load_ipython_extension",
    "plan",
    "run",
]

_HOMES = {
    "_as_sagemaker": ("install", "load_ipython_extension"),
    "_jobs": ("attach", "check", "load", "plan", "run"),
    "_run": ("Run",),
    "analytics": ("HyperparameterTuningJobAnalytics", "TrainingJobAnalytics"),
    "debugger": ("Profiler", "ProfilerConfig"),
    "exceptions": ("Finding", "InvalidJob", "JobFailed", "SortieError"),
    "inputs": ("TrainingInput",),
    "local": ("LocalSession",),
    "model": ("Model",),
    "predictor": ("Predictor",),
    "session": ("Session", "container_def", "get_execution_role"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        from importlib import import_module
        from importlib.util import find_spec

        if name == "__version__":
            return import_module("sortie._program").ask(["--version"])["version"]
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"sortie.{module}"), name)
        # Scripts reach `sagemaker.session` and the like without importing them.
        if name.isidentifier() and not name.startswith("_") and find_spec(f"sortie.{name}"):
            return import_module(f"sortie.{name}")
        raise AttributeError(f"module 'sortie' has no attribute {name!r}")


def __dir__() -> "list[str]":
    return sorted({*globals(), *__all__})
