"""The SDK's `PyTorchModel`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from sortie._values import arguments
from sortie.deserializers import NumpyDeserializer
from sortie.model import FrameworkModel
from sortie.predictor import Predictor
from sortie.serializers import NumpySerializer
from sortie.session import Session


class PyTorchPredictor(Predictor):
    """Sends and returns NumPy arrays, unless it is given other serializers."""

    _serializer_class = NumpySerializer
    _deserializer_class = NumpyDeserializer


class PyTorchModel(FrameworkModel):
    """Serves from one of AWS's PyTorch images, or from your own."""

    _framework = "pytorch"

    def __init__(
        self,
        model_data: str | Mapping[str, Any] | None = None,
        role: str | None = None,
        entry_point: str | None = None,
        framework_version: str | None = None,
        py_version: str | None = None,
        image_uri: str | None = None,
        predictor_cls: Callable[[str, Session], Any] | None = PyTorchPredictor,
        model_server_workers: int | None = None,
        **keywords: Any,
    ) -> None:
        super().__init__(**arguments(locals()))
