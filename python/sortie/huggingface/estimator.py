"""The SDK's `HuggingFace` estimator."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from sortie._values import arguments
from sortie.estimator import Framework
from sortie.huggingface.model import HuggingFaceModel
from sortie.training_compiler import TrainingCompilerConfig


class HuggingFace(Framework):
    """Runs a script in one of AWS's Hugging Face images, or in your own."""

    _framework = "huggingface"
    _model_class = HuggingFaceModel

    def __init__(
        self,
        py_version: str | None = None,
        entry_point: str | None = None,
        transformers_version: str | None = None,
        tensorflow_version: str | None = None,
        pytorch_version: str | None = None,
        source_dir: str | None = None,
        hyperparameters: Mapping[str, Any] | None = None,
        image_uri: str | None = None,
        distribution: Mapping[str, Any] | str | None = None,
        compiler_config: TrainingCompilerConfig | None = None,
        **keywords: Any,
    ) -> None:
        super().__init__(**arguments(locals()))
