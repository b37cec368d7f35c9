"""Python values as the JSON that the program reads."""

from __future__ import annotations

import dataclasses
import enum
import json
import math
import os
import re
from collections.abc import Mapping
from typing import Any


class Interpolated(str):
    """A text whose `${...}` are meant, even in a job whose values are literal."""


def given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def arguments(of_constructor: Mapping[str, Any]) -> dict[str, Any]:
    """A constructor's `locals()` as keywords for its base class, so that its signature alone lists them."""
    named = {name: value for name, value in of_constructor.items() if name not in ("self", "__class__", "keywords")}
    return named | dict(of_constructor["keywords"])


def plain(value: Any, key: str = "") -> Any:
    """Nothing but maps, lists and scalars. One of the SDK's objects becomes the map of its arguments."""
    if isinstance(value, enum.Enum):
        return plain(value.value, key)
    if value is None or isinstance(value, (str, int, float)):
        return value
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return plain(given(**{each.name: getattr(value, each.name) for each in dataclasses.fields(value)}), key)
    if isinstance(value, Mapping):
        return {str(name): plain(each, f"{key}.{name}".lstrip(".")) for name, each in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(each, f"{key}[{index}]") for index, each in enumerate(value)]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):  # NumPy's and PyTorch's arrays and numbers
        return plain(value.tolist(), key)
    kind = type(value)
    advice = "; import it from sortie" if kind.__module__.startswith("sagemaker.") else ""
    raise TypeError(f"{key}: a job cannot hold a {kind.__module__}.{kind.__qualname__}{advice}")


def as_job_text(job: Mapping[str, Any], *, literal: bool) -> str:
    """With `literal`, the program reads each text back as it is, whatever `${...}` it holds."""
    return json.dumps(_spelled(plain(job), literal), indent=2)


def _spelled(value: Any, literal: bool) -> Any:
    if isinstance(value, dict):
        return {name: _spelled(each, literal) for name, each in value.items()}
    if isinstance(value, list):
        return [_spelled(each, literal) for each in value]
    if isinstance(value, float) and not math.isfinite(value):
        return f"${{oc.decode:'{value}'}}"  # JSON has no NaN or infinity.
    if value == "???" and literal:
        return "${oc.decode:'?'}??"  # A bare `???` would mean a missing value.
    if isinstance(value, str) and literal and not isinstance(value, Interpolated):
        return re.sub(r"(\\*)\$\{", r"\1\1\\${", value)
    return value
