"""Turn an endpoint's answer into a predictor's result. Only `NumpyDeserializer` needs NumPy."""

from __future__ import annotations

import abc
import csv
import io
import json
from collections.abc import Sequence
from importlib import import_module
from typing import IO, Any, ClassVar


class BaseDeserializer(abc.ABC):
    @abc.abstractmethod
    def deserialize(self, stream: IO[bytes], content_type: str) -> Any: ...

    @property
    @abc.abstractmethod
    def ACCEPT(self) -> Sequence[str]: ...


class SimpleBaseDeserializer(BaseDeserializer):
    _usual_type: ClassVar[str] = "*/*"

    def __init__(self, accept: str | Sequence[str] | None = None) -> None:
        self.accept = accept or self._usual_type

    @property
    def ACCEPT(self) -> Sequence[str]:
        return (self.accept,) if isinstance(self.accept, str) else self.accept


class BytesDeserializer(SimpleBaseDeserializer):
    def deserialize(self, stream: IO[bytes], content_type: str) -> Any:
        return stream.read()


class StreamDeserializer(SimpleBaseDeserializer):
    def deserialize(self, stream: IO[bytes], content_type: str) -> Any:
        return stream, content_type


class StringDeserializer(SimpleBaseDeserializer):
    _usual_type = "application/json"

    def __init__(self, encoding: str = "utf-8", accept: str | Sequence[str] | None = None) -> None:
        super().__init__(accept)
        self.encoding = encoding

    def deserialize(self, stream: IO[bytes], content_type: str) -> Any:
        return stream.read().decode(self.encoding)


class CSVDeserializer(StringDeserializer):
    """Rows of text."""

    _usual_type = "text/csv"

    def deserialize(self, stream: IO[bytes], content_type: str) -> Any:
        return list(csv.reader(io.StringIO(super().deserialize(stream, content_type), newline="")))


class JSONDeserializer(SimpleBaseDeserializer):
    _usual_type = "application/json"

    def deserialize(self, stream: IO[bytes], content_type: str) -> Any:
        return json.load(stream)


class JSONLinesDeserializer(SimpleBaseDeserializer):
    _usual_type = "application/jsonlines"

    def deserialize(self, stream: IO[bytes], content_type: str) -> Any:
        return [json.loads(line) for line in stream.read().splitlines() if line.strip()]


class NumpyDeserializer(SimpleBaseDeserializer):
    """An array from NumPy's own format, JSON or CSV. `dtype` is for the last two."""

    _usual_type = "application/x-npy"

    def __init__(
        self, dtype: Any = None, accept: str | Sequence[str] | None = None, allow_pickle: bool = False
    ) -> None:
        super().__init__(accept)
        self.dtype = dtype
        self.allow_pickle = allow_pickle

    def deserialize(self, stream: IO[bytes], content_type: str) -> Any:
        numpy = import_module("numpy")
        kind = content_type.partition(";")[0].strip().lower()
        if kind in ("application/x-npy", "application/x-npz"):
            return numpy.load(io.BytesIO(stream.read()), allow_pickle=self.allow_pickle)
        if kind == "application/json":
            return numpy.array(json.load(stream), self.dtype)
        if kind == "text/csv":
            return numpy.genfromtxt(stream.read().decode().splitlines(), delimiter=",", dtype=self.dtype)
        raise ValueError(f"the endpoint answered with {content_type}, which holds no array")
