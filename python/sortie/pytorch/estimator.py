"""The SDK's `PyTorch` estimator."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from sortie._values import arguments
from sortie.estimator import Framework
from sortie.pytorch.model import PyTorchModel
from sortie.training_compiler import TrainingCompilerConfig


class PyTorch(Framework):
    """Runs a script in one of AWS's PyTorch images, or in your own."""

    _framework = "pytorch"
    _model_class = PyTorchModel

    def __init__(
        self,
        entry_point: str | None = None,
        framework_version: str | None = None,
        py_version: str | None = None,
        source_dir: str | None = None,
        hyperparameters: Mapping[str, Any] | None = None,
        image_uri: str | None = None,
        distribution: Mapping[str, Any] | str | None = None,
        compiler_config: TrainingCompilerConfig | None = None,
        **keywords: Any,
    ) -> None:
        super().__init__(**arguments(locals()))
