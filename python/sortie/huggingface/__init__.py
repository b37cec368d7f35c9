"""The SDK's `sagemaker.huggingface`."""

from sortie.exceptions import refuse_names
from sortie.huggingface.estimator import HuggingFace
from sortie.huggingface.llm_utils import get_huggingface_llm_image_uri
from sortie.huggingface.model import HuggingFaceModel, HuggingFacePredictor
from sortie.training_compiler import TrainingCompilerConfig

__all__ = [
    "HuggingFace",
    "HuggingFaceModel",
    "HuggingFacePredictor",
    "TrainingCompilerConfig",
    "get_huggingface_llm_image_uri",
]

refuse_names(globals(), "HuggingFaceProcessor")
