"""How a node ended, and the files that say so."""

from __future__ import annotations

import errno
import json
import os
import signal
import time
from contextlib import suppress
from typing import Any, Callable, NamedTuple

from .files import write_text
from .masking import masked
from .tracebacks import shorten

RESULT_NAME = "result.json"
USAGE_NAME = "usage.json"
FAILURE_LIMIT = 1024  # SageMaker returns this much of output/failure
FAILURE_READ = 1 << 20
UNREADY_CODE = 3
STOPPED_CODE = 128 + signal.SIGTERM

open_lines: set[int] = set()  # our output descriptors whose last line has no line break yet


class Ending(NamedTuple):
    outcome: str
    exit_code: int
    headline: str = ""
    detail: str = ""
    time: float = 0.0
    diagnosis: dict[str, Any] | None = None
    restarts: list[dict[str, Any]] | None = None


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


def explain(error: Exception) -> CannotStart:
    """Any exception as a message for the user. For a bug of the runner's, call it while handling the exception."""
    if isinstance(error, CannotStart):
        return error
    if not isinstance(error, OSError):
        import traceback

        traceback.print_exc()
        return CannotStart("the runner itself failed", traceback.format_exc())
    path = os.fsdecode(error.filename) if isinstance(error.filename, (str, bytes)) else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        folder = os.path.dirname(path) or "a folder of the job"
        return Unready(f"no space is left in {folder}", "Free some space there, or give the job a larger disk.")
    return Unready(f"cannot use {path}: {error.strerror}" if path else str(error))


def not_started(host: str, error: CannotStart) -> Ending:
    return Ending(error.outcome, error.exit_code, f"{host}: {error}", error.detail, time.time())


def stopped() -> Ending:
    return Ending("stopped", STOPPED_CODE, time=time.time())


def attempt_step(host: str, step: Callable[[], None]) -> Ending | None:
    """Runs the step. If it raises, logs why and returns that as the node's ending."""
    try:
        step()
    except Exception as cause:
        error = explain(cause)
        say(f"{error}. {error.detail}".strip())
        return not_started(host, error)
    return None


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
    """Logs a line of the runner's own. Never pass the value of a variable or an argument."""
    # Joined to the last state of a progress bar, it would spoil the metric there.
    start = "\n" if 2 in open_lines else ""
    open_lines.discard(2)
    with suppress(OSError):
        os.write(2, masked(f"{start}sortie: {message}\n".encode(errors="replace")))


def forget_last_attempt(output: str) -> None:
    for name in (RESULT_NAME, "failure"):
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
    if usage := read_usage(output):
        result["usage"] = usage
    _write_result({**result, **verdict_fields(ending)}, files, output)


def verdict_fields(ending: Ending) -> dict[str, Any]:
    return {name: getattr(ending, name) for name in ("diagnosis", "restarts") if getattr(ending, name)}


def amend(ending: Ending, output: str, summary: str) -> None:
    """Corrects the runner's files by what all nodes together have found. `summary` goes into `failure`."""
    failure = os.path.join(output, "failure")
    with suppress(OSError, ValueError):
        with open(os.path.join(output, RESULT_NAME), encoding="utf-8") as file:
            result = json.load(file)
        written = _take_failure(failure)
        files = {}
        if not written or written.startswith(result["reason"].partition("\n")[0][: FAILURE_LIMIT // 2] or "\n"):
            with suppress(FileNotFoundError):
                os.unlink(failure)
            if ending.outcome in ("failed", "unready"):
                head = f"{ending.headline[: FAILURE_LIMIT // 4]}\n{summary}".strip()[: FAILURE_LIMIT * 3 // 4]
                files[failure] = f"{head}\n{shorten(ending.detail, FAILURE_LIMIT - len(head) - 1)}".rstrip()
        reason = f"{ending.headline}\n{ending.detail}".strip()
        result.update(outcome=ending.outcome, exit_code=ending.exit_code, reason=reason, **verdict_fields(ending))
        _write_result(result, files, output)


def _write_result(result: dict[str, Any], files: dict[str, str], output: str) -> None:
    files[os.path.join(output, RESULT_NAME)] = json.dumps(result, indent=2, ensure_ascii=False) + "\n"
    for path, text in files.items():
        try:
            os.makedirs(output, exist_ok=True)
            write_text(path, text)
        except OSError as error:
            say(f"could not write {os.path.basename(path)}: {explain(error)}")


def read_result(output: str) -> Ending | None:
    with suppress(OSError, ValueError), open(os.path.join(output, RESULT_NAME), encoding="utf-8") as file:
        result = json.load(file)
        headline, _, detail = result["reason"].partition("\n")
        return Ending(result["outcome"], result["exit_code"], headline, detail, result["time"])
    return None


def read_usage(output: str) -> dict[str, Any] | None:
    """What inside/meter.py has measured, over all attempts on this node."""
    with suppress(OSError, ValueError), open(os.path.join(output, USAGE_NAME), encoding="utf-8") as file:
        usage: dict[str, Any] = json.load(file)
        return usage
    return None


def _take_failure(path: str) -> str:
    """The failure file that the script wrote, if any. Secrets are masked in it too, since SageMaker shows it."""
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
