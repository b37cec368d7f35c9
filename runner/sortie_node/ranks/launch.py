"""How to start one node's ranks: what a launcher module hands to the monitor."""

from __future__ import annotations

import os
import sys
from typing import Callable, NamedTuple

from .. import RUNNER
from ..setup.program import Program


class Launch(NamedTuple):
    program: Program  # what each worker runs; an empty first word means the launcher's own Python
    environment: dict[str, str]
    launcher: list[str]  # starts the shims; empty where another node's launcher does
    name: str = "the runner's helper"
    rank_variable: str | None = None
    # From a rank to variables that win over those which the launcher passes on.
    worker_variables: Callable[[int], dict[str, str]] | None = None
    relays_output: bool = True  # false leaves the workers' output to the launcher


def runner_command(*arguments: str) -> list[str]:
    """Isolated, so that a file of the job named like a standard module cannot take that module's place."""
    isolated = [] if "PYTHONHOME" in os.environ else ["-I"]
    return [sys.executable, *isolated, "-S", RUNNER, *arguments]
