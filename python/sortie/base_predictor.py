"""The SDK's other name for `predictor`."""

from sortie.predictor import Predictor

__all__ = ["Predictor"]
