"""SageMaker's requests and answers, as boto3 and the SDK show them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

_TIME = re.compile(r"(Time|Time[sS]tamp)$")
# Maps whose keys are the user's own.
_OPEN_MAPS = ("HyperParameters", "Environment", "RuleParameters", "HookParameters", "CollectionParameters")

Tags = Any  # A map, or the API's list of `{"Key": ..., "Value": ...}`.


def with_datetimes(value: Any, key: str = "") -> Any:
    """On the wire a time is seconds since 1970."""
    if isinstance(value, dict):
        return {name: with_datetimes(each, name) for name, each in value.items()}
    if isinstance(value, list):
        return [with_datetimes(each) for each in value]
    is_time = isinstance(value, (int, float)) and _TIME.search(key)
    return datetime.fromtimestamp(value).astimezone() if is_time else value


def without_datetimes(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: without_datetimes(each) for name, each in value.items()}
    if isinstance(value, (list, tuple)):
        return [without_datetimes(each) for each in value]
    return value.timestamp() if isinstance(value, datetime) else value


def tag_list(*groups: Tags) -> list[dict[str, str]] | None:
    """The first of each key wins."""
    tags: dict[str, str] = {}
    for group in filter(None, groups):
        pairs = group.items() if isinstance(group, Mapping) else ((tag["Key"], tag["Value"]) for tag in group)
        for key, value in pairs:
            tags.setdefault(str(key), str(value))
    return [{"Key": key, "Value": value} for key, value in tags.items()] or None


def camel_case(name: str) -> str:
    return name.title().replace("_", "")


def field_of(answer: Mapping[str, Any], name: str) -> Any:
    """The field that version 3 of the SDK calls `name`, such as `volume_size_in_gb`. None where AWS left it out."""
    if name.startswith("_"):
        raise AttributeError(name)
    key = next((key for key in answer if key.lower() == name.replace("_", "")), None)
    return answer.get(key or "") if key in (None, *_OPEN_MAPS) else _as_shapes(answer[key or ""])


def _as_shapes(value: Any) -> Any:
    if isinstance(value, list):
        return [_as_shapes(each) for each in value]
    return Shape(value) if isinstance(value, dict) else value


class Shape:
    """A part of an answer, with its fields as attributes."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        self._fields = fields

    def __getattr__(self, name: str) -> Any:
        return field_of(vars(self).get("_fields", {}), name)

    def __repr__(self) -> str:
        return repr(self._fields)
