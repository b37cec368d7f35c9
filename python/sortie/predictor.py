"""The SDK's `Predictor`."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from sortie._values import given
from sortie.deserializers import BaseDeserializer, BytesDeserializer
from sortie.exceptions import Refused
from sortie.serializers import BaseSerializer, IdentitySerializer
from sortie.session import Session


class Predictor:
    """Calls an endpoint, whoever deployed it."""

    _serializer_class: ClassVar[type[BaseSerializer]] = IdentitySerializer
    _deserializer_class: ClassVar[type[BaseDeserializer]] = BytesDeserializer

    update_endpoint = Refused("updating an endpoint")
    predict_stream = Refused("streamed answers")

    def __init__(
        self,
        endpoint_name: str,
        sagemaker_session: Session | None = None,
        serializer: BaseSerializer | None = None,
        deserializer: BaseDeserializer | None = None,
        component_name: str | None = None,
    ) -> None:
        self.endpoint_name = endpoint_name
        self.sagemaker_session = sagemaker_session or Session()
        self.serializer = serializer or self._serializer_class()
        self.deserializer = deserializer or self._deserializer_class()
        self.component_name = component_name
        self._content_type: str | Sequence[str] | None = None
        self._accept: str | Sequence[str] | None = None
        self._known_config: dict[str, Any] | None = None

    @property
    def content_type(self) -> str | Sequence[str]:
        return self._content_type or self.serializer.CONTENT_TYPE

    @content_type.setter
    def content_type(self, value: str | Sequence[str]) -> None:
        self._content_type = value

    @property
    def accept(self) -> str | Sequence[str]:
        return self._accept or self.deserializer.ACCEPT

    @accept.setter
    def accept(self, value: str | Sequence[str]) -> None:
        self._accept = value

    @property
    def endpoint(self) -> str:
        """The name in the SDK's first version."""
        return self.endpoint_name

    def predict(
        self,
        data: Any,
        initial_args: Mapping[str, str] | None = None,
        target_model: str | None = None,
        target_variant: str | None = None,
        inference_id: str | None = None,
        custom_attributes: str | None = None,
        component_name: str | None = None,
    ) -> Any:
        """`initial_args` are InvokeEndpoint's parameters, such as `ContentType`."""
        usual = {"ContentType": _listed(self.content_type), "Accept": _listed(self.accept)}
        options = {**usual, **(initial_args or {})} | given(
            TargetModel=target_model,
            TargetVariant=target_variant,
            InferenceId=inference_id,
            CustomAttributes=custom_attributes,
            InferenceComponentName=component_name or self.component_name,
        )
        answer = self.sagemaker_session.ask(
            "invoke",
            name=options.pop("EndpointName", self.endpoint_name),
            content_type=options.pop("ContentType"),
            body=base64.b64encode(_as_bytes(self.serializer.serialize(data))).decode(),
            options=options,
        )
        return self.deserializer.deserialize(io.BytesIO(base64.b64decode(answer["body"])), answer["content_type"])

    def delete_endpoint(self, delete_endpoint_config: bool = True) -> None:
        """The endpoint goes first, since it is what costs money."""
        try:
            config = self._config() if delete_endpoint_config else None
        finally:
            self.sagemaker_session.delete_endpoint(self.endpoint_name)
        if config:
            self.sagemaker_session.delete_endpoint_config(config["EndpointConfigName"])

    def delete_model(self) -> None:
        """Before or after `delete_endpoint`."""
        for name in sorted({each["ModelName"] for each in self._config()["ProductionVariants"] if "ModelName" in each}):
            self.sagemaker_session.delete_model(name)

    def _config(self) -> dict[str, Any]:
        if self._known_config is None:
            endpoint = self._describe("Endpoint", self.endpoint_name)
            self._known_config = self._describe("EndpointConfig", endpoint["EndpointConfigName"])
        return self._known_config

    def _describe(self, kind: str, name: str) -> dict[str, Any]:
        return self.sagemaker_session.call(f"Describe{kind}", {f"{kind}Name": name})


class RealTimePredictor(Predictor):
    """The name in the SDK's first version."""

    def __init__(self, endpoint_name: str | None = None, *others: Any, endpoint: str = "", **keywords: Any) -> None:
        for name in ("content_type", "accept"):
            if keywords.pop(name, None) is not None:
                warnings.warn(f"{name} is ignored, as in version 2 of the SDK: give a serializer", stacklevel=2)
        super().__init__(endpoint_name or endpoint, *others, **keywords)


def _listed(types: str | Sequence[str]) -> str:
    return types if isinstance(types, str) else ", ".join(types)


def _as_bytes(body: Any) -> bytes:
    body = body.read() if hasattr(body, "read") else body
    if isinstance(body, (str, bytes, bytearray, memoryview)):
        return body.encode() if isinstance(body, str) else bytes(body)
    raise TypeError(f"a request is text or bytes, not a {type(body).__name__}: give the predictor a serializer")
