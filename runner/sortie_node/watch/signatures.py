"""Reading a failure's text: its cause, by the table in signatures.json, and its place in the user's code.

The table's first row that matches wins. A `victim` row shows only that another rank has gone or is late. The program
reads the same table for jobs without a runner (src/engines/diagnosis.cpp).
"""

from __future__ import annotations

import json
import os
import re
from typing import Any, NamedTuple, Sequence

from .. import packed_text

TABLE = json.loads(packed_text("watch/signatures.json"))
FRAME = re.compile(r'^[ |]+File "(.+)", line (\d+)', re.MULTILINE)
LIBRARY = re.compile(r"^<|^/.*bin/\w+$|(^|/)((site|dist)-packages|sortie-imports|lib(64)?/python3[.\dt]*)/")
GROUP_END = re.compile(r"^ +\+-{20,}\s*\Z", re.MULTILINE)
GROUP_MARGIN = re.compile(r"^ +\| ?", re.MULTILINE)
# What multiprocessing and concurrent.futures put before an exception that a pool's worker has raised.
REMOTE = re.compile(r'RemoteTraceback: ?\n"""\n(.*)\n"""\n\nThe above exception(?!.*above exception)', re.DOTALL)
LONGEST_MESSAGE = 300


class Match(NamedTuple):
    cause: str
    victim: bool
    hint: str
    line: str  # that matched


def match(text: str) -> Match | None:
    """A traceback's lines of source are no part of it: they may name any error."""
    lines = [line for line in text.split("\n") if not line.startswith("    ") and not FRAME.match(line)]
    for row in TABLE["signatures"]:
        for line in reversed(lines):
            if any(fragment in line for fragment in row["any"]):
                return Match(row["cause"], row.get("victim", False), row.get("hint", ""), line.strip())
    return None


def match_exception(traceback: str) -> Match | None:
    """By the last exception, and those that caused it. One that was only being handled says nothing."""
    return match(traceback.rpartition("During handling of the above exception")[2])


def ungrouped(traceback: str) -> str:
    """One that ends in an ExceptionGroup, as if the group's first member had been raised alone."""
    if not GROUP_END.search(traceback):
        return traceback
    outer, _, members = traceback.rpartition("\n  +-+-")
    first = re.split(r"\n +\+--", members)[0].rpartition("- 1 -")[2].partition("\n")[2]
    frames = [line for line in GROUP_MARGIN.sub("", outer).split("\n") if FRAME.match(line)]
    return "\n".join(["Traceback (most recent call last):", *frames, GROUP_MARGIN.sub("", first), ""])


def frames_of_error(traceback: str) -> list[list[Any]]:
    """Outermost first. Those of a pool's worker are printed first, but lie within the call that waited for it."""
    remote = REMOTE.search(traceback)
    return frames_in(traceback) + (frames_in(remote[1]) if remote else [])


def frames_in(traceback: str) -> list[list[Any]]:
    return [[file, int(line)] for file, line in FRAME.findall(traceback)]


def after_frames(traceback: str) -> list[str]:
    """The exception's lines, and whatever was printed after them."""
    start = max((found.end() for found in FRAME.finditer(traceback)), default=0)
    lines = traceback[start:].split("\n")[1 if start else 0 :]
    first = next((index for index, line in enumerate(lines) if line[:1].strip()), len(lines) - 1)
    return [line.strip(" |") for line in lines[first:] if line.strip()]


def place_in(frames: Sequence[Sequence[Any]], roots: Sequence[str]) -> tuple[str | None, int | None]:
    """The innermost frame in the job's code, or else in any file that belongs to no library."""
    named = [(relative_to(frame[0], roots), frame[1]) for frame in reversed(frames)]
    own = [(file, line) for file, line in named if not LIBRARY.search(file)]
    return min(own, key=lambda each: os.path.isabs(each[0])) if own else (None, None)


def relative_to(file: str, roots: Sequence[str]) -> str:
    file = os.path.normpath(file)
    return next((file[len(root) + 1 :] for root in roots if file.startswith(root + os.sep)), file)


def one_line(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= LONGEST_MESSAGE else text[: LONGEST_MESSAGE - 5] + "[...]"
