"""How the SDK's classes start a job, and where `python -m sortie` steps in."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from sortie import _jobs, _program
from sortie._run import Run
from sortie._values import as_job_text
from sortie.exceptions import NotSupported

ON_AWS = ("sagemaker", "batch")


class Exported(BaseException):
    """Ends the script at its first job. No `except Exception` of the script's catches it."""

    def __init__(self, job_file: str) -> None:
        super().__init__()
        self.job_file = job_file


@dataclass
class Redirection:
    on: str | None = None
    export: bool = False
    overrides: tuple[str, ...] = ()

    def words(self) -> list[str]:
        return [*self.overrides, *(("--on", self.on) if self.on else ())]

    def leaves_aws(self) -> bool:
        if not self.on:
            return False
        answer = _program.call(["check", "-", *self.words(), "--json"], stdin='{"backend": "sagemaker"}').json()
        return answer.get("backend", "sagemaker") not in ON_AWS

    def require_aws(self, what: str) -> None:
        """Refuses billable AWS work while the script is exported or redirected away from AWS."""
        if self.export or self.leaves_aws():
            raise NotSupported(f"{what} under " + ("--export" if self.export else f"--on {self.on}"))


redirection = Redirection()


def shows_logs(logs: bool | str | None) -> bool:
    return logs not in (False, None, "None")


def start(
    keys: Mapping[str, Any],
    boto_session: Any,
    *,
    wait: bool,
    logs: bool | str | None = True,
    on_run: Callable[[Run], None] | None = None,
) -> Run:
    """Submits a job whose values are all literal."""
    if redirection.export:
        text = as_job_text(keys, literal=True)
        raise Exported(_program.text(["resolve", "-", *redirection.overrides], stdin=text))
    text = as_job_text({**keys, "wait": bool(wait), "logs": shows_logs(logs)}, literal=True)
    return _jobs.submit(["run", "-", *redirection.words()], text, boto_session, on_run)


def plan(keys: Mapping[str, Any], account: str | None = None) -> dict[str, Any]:
    words = ["plan", "-", *redirection.words(), *(("--account", account) if account else ())]
    return dict(_program.ask(words, stdin=as_job_text(keys, literal=True)))
