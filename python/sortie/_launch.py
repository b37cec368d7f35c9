"""How the SDK's classes start a job, and where `python -m sortie` steps in."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from sortie import _children, _jobs, _places, _program
from sortie._run import Run
from sortie._values import as_job_text, given
from sortie.exceptions import InvalidJob, NotSupported, findings_in

ON_AWS = ("sagemaker", "batch")
EXPORTED = signal.SIGUSR2  # From a child to the process that exports.

Places = Mapping[str, _places.Place]


class Exported(SystemExit):
    """Ends the script at its first job. No `except Exception` of the script's catches it."""


@dataclass
class Redirection:
    on: str | None = None
    overrides: Sequence[str] = ()
    export: str | None = None  # The file for the first job.
    exporter: int | None = None  # The process that waits for it.

    def is_set(self) -> bool:
        return bool(self.on or self.overrides or self.export)

    def leaves_aws(self) -> bool:
        if not (self.on or self.overrides):
            return False
        words = ["check", "-", *self.overrides, *(("--on", self.on) if self.on else ()), "--json"]
        answer = _program.call(words, stdin='{"backend": "sagemaker"}').json()
        if "backend" in answer:
            return answer["backend"] not in ON_AWS
        if self.on and any(each.code == "job.unknown-target" for each in findings_in(answer)):
            raise InvalidJob(findings_in(answer))
        # An override may refer to a key that only the script's job has. In doubt, `--on` is a trial.
        return self.on is not None and self.on not in ON_AWS

    def is_a_trial(self) -> bool:
        return bool(self.export) or self.leaves_aws()

    def require_aws(self, what: str) -> None:
        """Refuses billable AWS work while the script is exported or redirected away from AWS."""
        if self.is_a_trial():
            option = "--export" if self.export else f"--on {self.on}" if self.on else "--set"
            raise NotSupported(f"{what} under {option}")


redirection = Redirection(**_children.settings.get("redirection", {}))
# The `ExperimentConfig` of the `experiments.Run` that the script is inside.
current_experiment: dict[str, str] | None = None


def experiment_config(own: Mapping[str, str] | None) -> Mapping[str, str] | None:
    if own and current_experiment and own != current_experiment:
        warnings.warn("the job keeps its own experiment_config, and not that of the Run around it", stacklevel=3)
    return own or current_experiment


def shows_logs(logs: bool | str | None) -> bool:
    return logs not in (False, None, "None")


def question(keys: Mapping[str, Any], places: Places) -> dict[str, Any]:
    """A job whose values are all literal, as the operations `run`, `plan` and `stage` take it."""
    job = {"text": as_job_text(keys, literal=True), **_places.for_the_program(places)}
    return job | given(on=redirection.on, overrides=redirection.overrides)


def start(
    keys: Mapping[str, Any],
    places: Places,
    boto_session: Any,
    *,
    wait: bool,
    logs: bool | str | None = True,
    on_run: Callable[[Run], None] | None = None,
) -> Run:
    if redirection.export:
        _export(keys, redirection.export)
    asked = question({**keys, "wait": bool(wait), "logs": shows_logs(logs)}, places)
    return _jobs.submit(["sdk", "run"], json.dumps(asked), boto_session, on_run)


def plan(keys: Mapping[str, Any], places: Places, account: str | None = None) -> dict[str, Any]:
    return dict(_program.ask(["sdk", "plan"], stdin=json.dumps(question(keys, places) | given(account=account))))


def _export(keys: Mapping[str, Any], file: str) -> NoReturn:
    job_file = _program.text(["resolve", "-", *redirection.overrides], stdin=as_job_text(keys, literal=True))
    # Another process may have been first, or the exporter may have ended.
    with contextlib.suppress(FileExistsError, FileNotFoundError):
        with open(file, "x", encoding="utf-8") as first:
            first.write(job_file)
        if redirection.exporter and redirection.exporter != os.getpid():
            os.kill(redirection.exporter, EXPORTED)
    raise Exported
