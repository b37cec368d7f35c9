"""Where a script said something, so that a finding can point there."""

from __future__ import annotations

import ast
import linecache
import os
import sys
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

_PACKAGE = os.path.dirname(os.path.abspath(__file__)) + os.sep


class Place(NamedTuple):
    file: str
    line: int

    @property
    def shown_file(self) -> str:
        return self.file.removeprefix(os.getcwd() + os.sep)

    def __str__(self) -> str:
        return f"{self.shown_file}:{self.line}"


def here() -> Place:
    """The line that has called into the package."""
    frame = sys._getframe()
    # A dataclass's constructor has the file `<string>`, and the globals of its module.
    while frame.f_back and (
        frame.f_code.co_filename.startswith(_PACKAGE) or frame.f_globals.get("__name__", "").startswith("sortie.")
    ):
        frame = frame.f_back
    return Place(frame.f_code.co_filename, frame.f_lineno)


def for_the_program(places: Mapping[str, Place]) -> dict[str, Any]:
    """`places` and `files`, as src/compat/sdk/script_job.hpp describes them. Other keys go to the current line."""
    places = {**places, "": here()}
    texts = {file: "".join(linecache.getlines(file)) for file in {place.file for place in places.values()}}
    calls = {file: _calls_in(text) for file, text in texts.items()}
    exact = {}
    for key, place in places.items():
        line, column = _start_of(key, place, calls[place.file])
        exact[key] = {"file": place.shown_file, "line": line, "column": column}
    return {"places": exact, "files": {Place(file, 0).shown_file: text for file, text in texts.items()}}


def _calls_in(text: str) -> list[ast.Call]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Call)]
    except (SyntaxError, ValueError):  # The file has changed since, or is a notebook's cell.
        return []


def _start_of(key: str, place: Place, calls: list[ast.Call]) -> tuple[int, int]:
    """The keyword of that name in a call on that line, or else the line's first word."""
    for call in calls:
        for keyword in call.keywords:
            if keyword.arg == key and call.lineno <= place.line <= (call.end_lineno or 0):
                before = linecache.getline(place.file, keyword.lineno).encode()[: keyword.col_offset]
                return keyword.lineno, len(before.decode(errors="ignore")) + 1
    text = linecache.getline(place.file, place.line)
    return place.line, len(text) - len(text.lstrip(" \t")) + 1
