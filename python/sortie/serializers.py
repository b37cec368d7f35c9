"""Turn a predictor's data into a request's body. Only `NumpySerializer` needs NumPy."""

from __future__ import annotations

import abc
import csv
import io
import json
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar


class BaseSerializer(abc.ABC):
    @abc.abstractmethod
    def serialize(self, data: Any) -> Any:
        """Text, bytes or an open file."""

    @property
    @abc.abstractmethod
    def CONTENT_TYPE(self) -> str: ...


class SimpleBaseSerializer(BaseSerializer):
    _usual_type: ClassVar[str] = "application/json"

    def __init__(self, content_type: str | None = None) -> None:
        self.content_type = content_type or self._usual_type

    @property
    def CONTENT_TYPE(self) -> str:
        return self.content_type


class IdentitySerializer(SimpleBaseSerializer):
    _usual_type = "application/octet-stream"

    def serialize(self, data: Any) -> Any:
        return data


class StringSerializer(IdentitySerializer):
    _usual_type = "text/plain"


class DataSerializer(SimpleBaseSerializer):
    """Bytes, or the file of that path."""

    _usual_type = "file-path/raw-bytes"

    def serialize(self, data: Any) -> Any:
        data = data["data"] if isinstance(data, dict) else data
        return data if isinstance(data, bytes) else Path(data).read_bytes()


class JSONSerializer(SimpleBaseSerializer):
    """Arrays and tensors become lists, at any depth."""

    def serialize(self, data: Any) -> Any:
        return data.read() if hasattr(data, "read") else json.dumps(data, default=_as_list)


class JSONLinesSerializer(SimpleBaseSerializer):
    _usual_type = "application/jsonlines"

    def serialize(self, data: Any) -> Any:
        if isinstance(data, str) or hasattr(data, "read"):
            return data
        return "\n".join(json.dumps(each, default=_as_list) for each in data)


class CSVSerializer(SimpleBaseSerializer):
    """One row, a list or array of rows, or a data frame. Text is taken as a finished row."""

    _usual_type = "text/csv"

    def serialize(self, data: Any) -> Any:
        if hasattr(data, "read"):
            return data.read()
        if hasattr(data, "columns"):
            return data.to_csv(header=False, index=False)
        # As in the SDK, a list of texts is a list of rows, and a tuple is always one row.
        has_rows = hasattr(data, "__setitem__") and len(data) > 0 and _is_a_row(next(iter(data)))
        return "\n".join(map(_csv_row, data if has_rows else [data]))


class NumpySerializer(SimpleBaseSerializer):
    """`dtype` is for data that is no array yet."""

    _usual_type = "application/x-npy"

    def __init__(self, dtype: Any = None, content_type: str | None = None) -> None:
        super().__init__(content_type)
        self.dtype = dtype

    def serialize(self, data: Any) -> Any:
        if hasattr(data, "read"):
            return data.read()
        numpy = import_module("numpy")
        array = data if isinstance(data, numpy.ndarray) else numpy.asarray(data, self.dtype)
        if array.size == 0:
            raise ValueError("there is no data to send")
        with io.BytesIO() as body:
            numpy.save(body, array)
            return body.getvalue()


def _as_list(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"JSON cannot hold a {type(value).__name__}")


def _is_a_row(value: Any) -> bool:
    return hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0


def _csv_row(row: Any) -> str:
    if isinstance(row, str):
        return row
    if hasattr(row, "detach"):  # A tensor's cells would print as `tensor(1.)`.
        row = row.flatten().tolist()
    cells = list(getattr(row, "flat", row))
    if not cells:
        raise ValueError("there is no data to send")
    with io.StringIO() as line:
        csv.writer(line).writerow(cells)
        return line.getvalue().removesuffix("\r\n")
