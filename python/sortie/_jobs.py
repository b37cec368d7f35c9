"""The command line's verbs, for a job that is a file or a map of its keys."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Union

from sortie import _program
from sortie._credentials import place_of
from sortie._run import Run
from sortie._values import as_job_text, plain
from sortie.exceptions import Finding, InvalidJob, findings_in

Job = Union[str, "os.PathLike[str]", Mapping[str, Any]]


def load(job: Job, *overrides: str, on: str | None = None) -> dict[str, Any]:
    """The job's keys, with every layer merged and resolved. Its other mistakes are for `check` to find."""
    words, stdin = _command("check", job, overrides, on, ())
    answer = _program.call([*words, "--json"], stdin=stdin).json()
    if "job" not in answer:
        raise InvalidJob(findings_in(answer))
    return dict(answer["job"])


def check(
    job: Job, *overrides: str, on: str | None = None, allow: Sequence[str] = (), online: bool = False
) -> list[Finding]:
    """Raises `InvalidJob` with all findings if one is an error; else returns the warnings and notes."""
    words, stdin = _command("check", job, overrides, on, allow)
    return findings_in(_program.ask([*words, *(("--online",) if online else ())], stdin=stdin))


def plan(
    job: Job, *overrides: str, on: str | None = None, allow: Sequence[str] = (), account: str | None = None
) -> dict[str, Any]:
    """What `run` would submit, as `sortie plan --json` prints it."""
    words, stdin = _command("plan", job, overrides, on, allow)
    return dict(_program.ask([*words, *(("--account", account) if account else ())], stdin=stdin))


def run(
    job: Job,
    *overrides: str,
    on: str | None = None,
    allow: Sequence[str] = (),
    wait: bool = True,
    check: bool = True,
    boto_session: Any = None,
) -> Run:
    """Submits the job and shows its log until it ends. With `check`, a job that fails raises `JobFailed`."""
    words, stdin = _command("run", job, (*_place_of(boto_session), *overrides), on, allow)
    started = submit([*words, *(() if wait else ("--detach",))], stdin, boto_session)
    # The job's own `wait: false` detaches too.
    has_gone_wrong = started.state in ("failed", "stopped") or (wait and started.state == "unknown")
    return started.raise_unless_succeeded() if check and has_gone_wrong else started


def attach(run: str, *overrides: str, on: str | None = None, boto_session: Any = None) -> Run:
    """A run by its id, its name or `last`. With `on`, also a job that Sortie did not start, by the engine's name."""
    where = ["--on", on, *_place_of(boto_session), *overrides] if on else overrides
    return Run(_program.ask(["status", run, *where], boto_session=boto_session), boto_session)


def submit(words: Sequence[str], stdin: str, boto_session: Any, on_run: Callable[[Run], None] | None = None) -> Run:
    """Runs `sortie run`. `on_run` hears of a run that exists, even if following it then ends in an exception."""
    reply = _program.call([*words, "--json"], stdin=stdin, boto_session=boto_session, progress=sys.stdout)
    started = Run(reply.json(), boto_session)
    if on_run and "id" in started.report:
        on_run(started)
    reply.checked()
    return started


def as_overrides(keys: Mapping[str, Any]) -> list[str]:
    return [f"{name}={json.dumps(plain(value))}" for name, value in keys.items()]


def _place_of(boto_session: Any) -> list[str]:
    return as_overrides(place_of(boto_session))


def _command(
    verb: str, job: Job, overrides: Sequence[str], on: str | None, allow: Sequence[str]
) -> tuple[list[str], str]:
    options = [*(("--on", on) if on else ())]
    options += [f"--allow={code}" for code in ([allow] if isinstance(allow, str) else allow)]
    if isinstance(job, Mapping):
        return [verb, "-", *overrides, *options], as_job_text(job, literal=False)
    path = os.fspath(job)
    return [verb, f"./{path}" if path.startswith("-") else path, *overrides, *options], ""
