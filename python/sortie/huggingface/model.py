"""The SDK's `HuggingFaceModel`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from sortie._values import arguments
from sortie.deserializers import JSONDeserializer
from sortie.model import FrameworkModel
from sortie.predictor import Predictor
from sortie.serializers import JSONSerializer
from sortie.session import Session


class HuggingFacePredictor(Predictor):
    """Sends and returns JSON, unless it is given other serializers."""

    _serializer_class = JSONSerializer
    _deserializer_class = JSONDeserializer


class HuggingFaceModel(FrameworkModel):
    """Serves from one of AWS's Hugging Face images, or from your own. With `HF_MODEL_ID` in `env` it needs no data."""

    _framework = "huggingface"

    def __init__(
        self,
        role: str | None = None,
        model_data: str | Mapping[str, Any] | None = None,
        entry_point: str | None = None,
        transformers_version: str | None = None,
        tensorflow_version: str | None = None,
        pytorch_version: str | None = None,
        py_version: str | None = None,
        image_uri: str | None = None,
        predictor_cls: Callable[[str, Session], Any] | None = HuggingFacePredictor,
        model_server_workers: int | None = None,
        **keywords: Any,
    ) -> None:
        super().__init__(**arguments(locals()))
