"""What goes wrong, as the program reports it."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn


class Finding(NamedTuple):
    """One mistake, warning or note. `code` is stable, and `key` is dotted."""

    severity: str
    code: str
    message: str
    key: str | None = None
    hint: str | None = None
    file: str | None = None
    line: int | None = None
    column: int | None = None
    service_code: str | None = None  # What AWS calls this refusal, or would call it.

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line, self.column) if part)
        head = ": ".join(part for part in (place, self.severity, self.key, self.message) if part)
        return f"{head} [{self.code}]" + (f"\n  hint: {self.hint}" if self.hint else "")


def findings_in(answer: Mapping[str, Any]) -> list[Finding]:
    findings = [Finding(**{name: each.get(name) for name in Finding._fields}) for each in answer.get("findings", [])]
    # A place in the text that we piped to the program means nothing to the user.
    return [each._replace(file=None, line=None, column=None) if each.file == "<stdin>" else each for each in findings]


class SortieError(Exception):
    """The work could not go on. When it is no `InvalidJob` or `JobFailed`, something outside failed."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self.findings = list(findings)
        self.args = (self.findings,)

    def __str__(self) -> str:
        return ("\n" if len(self.findings) > 1 else "") + "\n".join(map(str, self.findings))

    @property
    def service_code(self) -> str | None:
        return getattr(_refusal_among(self.findings), "service_code", None)


class InvalidJob(SortieError, ValueError):
    """Bad input: nothing was submitted."""


def _refusal_among(findings: Iterable[Finding]) -> Finding | None:
    return next((each for each in findings if each.severity == "error" and each.service_code), None)


def error_of(kind: type[SortieError], findings: Sequence[Finding]) -> SortieError:
    """A refusal of AWS's is also botocore's `ClientError`, where that is installed, since scripts catch that."""
    refusal = _refusal_among(findings)
    if refusal is None:
        return kind(findings)
    error = _also_a_client_error(kind)(findings)  # type: ignore[arg-type]
    response = {"Error": {"Code": refusal.service_code, "Message": refusal.message}, "ResponseMetadata": {}}
    vars(error).update(response=response, operation_name=None)
    return error


@functools.cache
def _also_a_client_error(kind: type[SortieError]) -> type[SortieError]:
    try:
        from botocore.exceptions import ClientError
    except ImportError:
        return kind
    # `__reduce__` lets it cross to another process, which cannot find this class by its name.
    members = {"__module__": __name__, "__reduce__": lambda self: (error_of, (kind, self.findings))}
    return type(kind.__name__, (kind, ClientError), members)


class UnexpectedStatusException(SortieError, ValueError):
    """A job of any kind has ended without success."""

    def __init__(self, message: str, allowed_statuses: Sequence[str], actual_status: str) -> None:
        super().__init__([Finding("error", f"run.{actual_status.lower()}", message)])
        self.args = (message, allowed_statuses, actual_status)
        self.allowed_statuses = allowed_statuses
        self.actual_status = actual_status


class CapacityError(UnexpectedStatusException):
    """It failed because AWS had no instances for it."""


class JobFailed(UnexpectedStatusException):
    """The job ran, and failed or was stopped. `run` is its `sortie.Run`."""

    def __init__(self, run: Any) -> None:
        message = f"the job {run.name} {run.state}" + (f": {run.reason.strip()}" if run.reason else "")
        super().__init__(message, ["Completed", "Stopped"], run.state.capitalize())
        self.findings = [self.findings[0]._replace(hint=f"`sortie logs {run.id}` has its log")]
        self.args = (run,)
        self.run = run


class JobLackedCapacity(JobFailed, CapacityError):
    """A run's `CapacityError`."""


def lacked_capacity(reason: str | None) -> bool:
    return "CapacityError" in (reason or "")


class NotSupported(NotImplementedError):
    """A part of the SageMaker Python SDK that Sortie does not have."""

    def __init__(self, what: str) -> None:
        super().__init__(what)

    def __str__(self) -> str:
        return f"Sortie does not support {self.args[0]}; docs/moving-from-the-sdk.md lists what it does"


class ModuleNotSupported(NotSupported, ImportError):
    """The same for a whole module, so that a script's `except ImportError` still works."""


class Refused:
    """In place of a method that is not supported. `python -m sortie` warns of it before the script starts."""

    def __init__(self, what: str) -> None:
        self._what = what

    def __call__(self, *_: Any, **__: Any) -> NoReturn:
        raise NotSupported(self._what)


def refuse_names(module: dict[str, Any], *names: str) -> None:
    """Makes a module say that these names of the SDK's are not supported, when they are imported from it."""

    def missing(name: str) -> NoReturn:
        if name in names:
            raise ModuleNotSupported(name)
        raise AttributeError(f"module {module['__name__']!r} has no attribute {name!r}")

    module["__getattr__"] = missing


def refuse_options(where: str, **options: object) -> None:
    """For keywords of the SDK's whose silent loss would change what the script does."""
    if named := [name for name, value in options.items() if value is not None and value is not False]:
        raise NotSupported(f"{', '.join(named)} in {where}")
