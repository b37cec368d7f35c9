"""The home of `ModelTrainer` in version 2 of the SDK."""

from sortie.session import Session

__all__ = ["Session"]
