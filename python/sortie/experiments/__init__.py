"""The SDK's `sagemaker.experiments`."""

from sortie.experiments.run import Run, load_run

__all__ = ["Run", "load_run"]
