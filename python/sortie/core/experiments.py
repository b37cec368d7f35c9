"""`sagemaker.core.experiments`, a path of version 3 of the SDK."""

from sortie.experiments import Run, load_run

__all__ = ["Run", "load_run"]
