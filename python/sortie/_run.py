"""A run: one job, from its submission to its results."""

from __future__ import annotations

import itertools
import json
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TextIO

from sortie import _program
from sortie.exceptions import Finding, JobFailed, JobLackedCapacity, SortieError, lacked_capacity


def _options_for(define: Mapping[str, str] | None, **single: object) -> list[str]:
    words = [f"--define={name}={regex}" for name, regex in (define or {}).items()]
    return words + [f"--{name}={value}" for name, value in single.items() if value is not None]


class Report(dict[str, Any]):
    """The fields of `sortie status --json`. Calling it writes the run's HTML report."""

    def __init__(self, fields: Mapping[str, Any], boto_session: Any = None) -> None:
        super().__init__(fields)
        self._boto_session = boto_session

    def __call__(
        self,
        file: str | os.PathLike[str] | None = None,
        *,
        define: Mapping[str, str] | None = None,
        minimize: str | None = None,
        maximize: str | None = None,
    ) -> Path:
        """Returns the page's path, which is by default report-ID.html in the working folder."""
        output = None if file is None else Path(file).absolute()
        words = ["report", self["id"], *_options_for(define, output=output, minimize=minimize, maximize=maximize)]
        return Path(_program.ask(words, boto_session=self._boto_session)["report"])


class Run:
    """The fields are those of `sortie status --json`, as of the last call that asked. `report` has them all."""

    def __init__(self, report: Mapping[str, Any], boto_session: Any = None) -> None:
        self.report = Report(report, boto_session)
        self._boto_session = boto_session

    def __repr__(self) -> str:
        return f"<Run {self.id}: {self.name} on {self.backend}, {self.state}>"

    @property
    def id(self) -> str:
        return str(self.report["id"])

    @property
    def name(self) -> str:
        """The engine's name for the job."""
        return str(self.report["name"])

    @property
    def backend(self) -> str:
        return str(self.report["backend"])

    @property
    def state(self) -> str:
        return str(self.report.get("state", "unknown"))

    @property
    def exit_code(self) -> int | None:
        return self.report.get("exit_code")

    @property
    def reason(self) -> str | None:
        return self.report.get("reason")

    @property
    def details(self) -> dict[str, Any]:
        """What only this engine tells."""
        return dict(self.report.get("details") or {})

    @property
    def folder(self) -> Path:
        return Path(self.report["folder"])

    @property
    def plan(self) -> dict[str, Any]:
        """What was submitted, as `sortie plan --json` shows it."""
        return dict(json.loads((self.folder / "plan.json").read_bytes()))

    def status(self) -> str:
        """Asks the engine, and returns the state."""
        self._ask("status")
        return self.state

    def wait(self, *, logs: bool = False, check: bool = True) -> Run:
        """Waits for the end; Ctrl-C leaves the job running. With `check`, any end but success raises."""
        self._follow(*(("logs", "--follow") if logs else ("wait",)))
        return self.raise_unless_succeeded() if check else self

    def logs(self, *, node: int | None = None) -> str:
        """The log so far, of all nodes or of one."""
        words = ["logs", self.id, *(() if node is None else ("--node", str(node)))]
        return _program.text(words, boto_session=self._boto_session)

    def metrics(
        self, *, define: Mapping[str, str] | None = None, node: int | None = None
    ) -> dict[str, list[dict[str, Any]]]:
        """The readings so far, as `{name: [{"time": ..., "value": ...}]}`. `define` adds patterns by name."""
        words = ["metrics", self.id, *_options_for(define, node=node)]
        found: dict[str, list[dict[str, Any]]] = _program.ask(words, boto_session=self._boto_session)
        for reading in itertools.chain.from_iterable(found.values()):
            value = reading["value"]  # JSON has no NaN or infinity, so those come as ".nan" and ".inf".
            reading["value"] = float(value.replace(".", "") if isinstance(value, str) else value)
        return found

    def stop(self, *, kill: bool = False, wait: bool = True) -> Run:
        """Stopping a run that has ended does nothing."""
        self._follow("stop", *(("--kill",) if kill else ()), *(() if wait else ("--detach",)))
        return self

    def fetch(self, folder: str | os.PathLike[str]) -> Path:
        """Puts the results in `folder`/model and `folder`/output, and returns `folder`."""
        into = Path(folder).absolute()
        _program.ask(["fetch", self.id, str(into)], boto_session=self._boto_session, progress=sys.stderr)
        return into

    def raise_unless_succeeded(self) -> Run:
        if self.state in ("failed", "stopped"):
            raise (JobLackedCapacity if lacked_capacity(self.reason) else JobFailed)(self)
        if self.state != "succeeded":
            message = f"the state of {self.name} is {self.state}" + (f": {self.reason}" if self.reason else "")
            raise SortieError([Finding("error", "run.unclear", message, hint=f"ask again: `sortie wait {self.id}`")])
        return self

    def _follow(self, command: str, *options: str) -> None:
        self._ask(command, *options, progress=sys.stdout)

    def _ask(self, command: str, *options: str, progress: TextIO | None = None) -> None:
        fields = _program.ask([command, self.id, *options], boto_session=self._boto_session, progress=progress)
        self.report = Report(fields, self._boto_session)
