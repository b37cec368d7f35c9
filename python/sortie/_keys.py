"""The program's table of job keys, which says what an estimator takes and what it defaults to."""

from __future__ import annotations

import functools
from typing import Any

from sortie import _program


@functools.cache
def table() -> dict[str, dict[str, Any]]:
    """Each key's JSON Schema."""
    return dict(_program.ask(["schema"])["properties"])


def current_name(key: str) -> str:
    return str(table().get(key, {}).get("replacedBy", key))
