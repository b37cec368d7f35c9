"""How a node ended, and the files that say so."""

from __future__ import annotations

import errno
import json
import os
import signal
import time
from contextlib import suppress
from typing import NamedTuple

from .files import write_text
from .masking import masked

FAILURE_LIMIT = 1024  # SageMaker returns this much of output/failure
FAILURE_READ = 1 << 20
UNREADY_CODE = 3
STOPPED_CODE = 128 + signal.SIGTERM

open_lines: set[int] = set()  # our descriptors on which a process has left a line without its end


class Ending(NamedTuple):
    outcome: str
    exit_code: int
    headline: str = ""
    detail: str = ""
    time: float = 0.0


class CannotStart(Exception):
    """The job itself is at fault. The message says what to do."""

    outcome = "failed"
    exit_code = 1

    def __init__(self, headline: str, detail: str = "") -> None:
        super().__init__(headline)
        self.detail = detail


class Unready(CannotStart):
    """The node lacks something."""

    outcome = "unready"
    exit_code = UNREADY_CODE


def from_os_error(error: OSError) -> Unready:
    path = os.fsdecode(error.filename) if isinstance(error.filename, (str, bytes)) else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        folder = os.path.dirname(path) or "a folder of the job"
        return Unready(f"no space is left in {folder}", "Free some space there, or give the job a larger disk.")
    return Unready(f"cannot use {path}: {error.strerror}" if path else str(error))


def not_started(host: str, error: CannotStart) -> Ending:
    return Ending(error.outcome, error.exit_code, f"{host}: {error}", error.detail, time.time())


def how_it_ended(code: int) -> str:
    """`code` is negative after a signal."""
    if code >= 0:
        return f"exited with code {code}"
    names = {int(each): each.name for each in signal.Signals}
    hint = ", which often means that memory ran out" if code == -signal.SIGKILL else ""
    return f"was killed by {names.get(-code, f'signal {-code}')} (code {shell_code(code)}){hint}"


def shell_code(code: int) -> int:
    return code if code >= 0 else 128 - code


def say(message: str) -> None:
    """One of the runner's own lines. Never pass the value of a variable or an argument."""
    # Joined to the last state of a progress bar, it would spoil the metric there.
    start = "\n" if 2 in open_lines else ""
    open_lines.discard(2)
    with suppress(OSError):
        os.write(2, masked(f"{start}sortie: {message}\n".encode(errors="replace")))


def forget_last_attempt(output: str) -> None:
    for name in ("result.json", "failure"):
        with suppress(FileNotFoundError):
            os.unlink(os.path.join(output, name))


def record(ending: Ending, output: str, host: str, rank: int) -> None:
    failure = os.path.join(output, "failure")
    detail = ending.detail
    scripts_own = _take_failure(failure)
    files = {}
    if ending.outcome in ("failed", "unready"):
        if scripts_own:
            detail = f"{scripts_own}\n{detail}"
        else:
            from .tracebacks import shorten

            headline = ending.headline[: FAILURE_LIMIT // 2]
            files[failure] = f"{headline}\n{shorten(detail, FAILURE_LIMIT - len(headline) - 1)}".rstrip()
    result = {
        "exit_code": ending.exit_code,
        "host": host,
        "rank": rank,
        "outcome": ending.outcome,
        "reason": f"{ending.headline}\n{detail}".strip(),
        "time": ending.time or time.time(),
    }
    files[os.path.join(output, "result.json")] = json.dumps(result, indent=2, ensure_ascii=False) + "\n"
    for path, text in files.items():
        try:
            os.makedirs(output, exist_ok=True)
            write_text(path, text)
        except OSError as error:
            say(f"could not write {os.path.basename(path)}: {from_os_error(error)}")


def _take_failure(path: str) -> str:
    """What the script wrote. Secrets are masked in the file too, since SageMaker shows it."""
    try:
        with open(path, "rb") as file:
            written = file.read(FAILURE_READ)
    except OSError:
        return ""
    shown = masked(written)
    text = shown.decode(errors="replace")
    if shown != written:
        with suppress(OSError):
            write_text(path, text)
    return text[:FAILURE_LIMIT].strip()
