"""What goes wrong, as the program reports it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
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
        super().__init__(self.findings)

    def __str__(self) -> str:
        return ("\n" if len(self.findings) > 1 else "") + "\n".join(map(str, self.findings))


class InvalidJob(SortieError, ValueError):
    """Bad input: nothing was submitted."""


class JobFailed(SortieError, ValueError):
    """The job ran, and failed or was stopped. `run` is its `sortie.Run`."""

    def __init__(self, run: Any) -> None:
        message = f"the job {run.name} {run.state}" + (f": {run.reason.strip()}" if run.reason else "")
        super().__init__([Finding("error", f"run.{run.state}", message, hint=f"`sortie logs {run.id}` has its log")])
        self.args = (run,)
        self.run = run
        self.actual_status = run.state.capitalize()


UnexpectedStatusException = JobFailed


class NotSupported(NotImplementedError):
    """A part of the SageMaker Python SDK that Sortie does not have."""

    def __init__(self, what: str) -> None:
        super().__init__(what)

    def __str__(self) -> str:
        return f"Sortie does not support {self.args[0]}; docs/moving-from-the-sdk.md lists what it does"


class ModuleNotSupported(NotSupported, ImportError):
    """The same for a whole module, so that a script's `except ImportError` still works."""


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
