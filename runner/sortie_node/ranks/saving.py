"""Whether the script answers SIGTERM with a checkpoint, which is the sign that it can go on in another attempt.

Exit codes cannot tell: a handler may save and then exit with 143, and torchrun exits with 1 whatever its workers did.
"""

from __future__ import annotations

import os
import signal
import time
from contextlib import suppress

from ..base import linux, processes
from ..base.files import write_text
from ..setup.spec import Folders

LOOK_INTERVAL = 1.0  # seconds


class SaveWatch:
    """Made just before the signal is sent. `targets` are those of the workers: a process, or a group when negative."""

    def __init__(self, folders: Folders, targets: list[int]) -> None:
        self._folders = folders
        self._waiting = any(linux.handles_signal(pid, signal.SIGTERM) for target in targets for pid in _scripts(target))
        self._before = _files(folders.checkpoints) if self._waiting else {}
        self._next_look = time.monotonic() + LOOK_INTERVAL

    def look_if_due(self) -> None:
        """For a node that is killed before its script has ended."""
        if time.monotonic() >= self._next_look:
            self.look()
            self._next_look = time.monotonic() + LOOK_INTERVAL

    def look(self) -> None:
        if self._waiting and _files(self._folders.checkpoints).items() - self._before.items():
            self._waiting = False
            with suppress(OSError):
                write_text(os.path.join(self._folders.output, "saved"), "")


def _files(folder: str) -> dict[str, tuple[int, int, int]]:
    found = {}
    for parent, _, names in os.walk(folder):
        for path in (os.path.join(parent, name) for name in names):
            with suppress(OSError):
                about = os.lstat(path)
                found[path] = (about.st_ino, about.st_size, about.st_ctime_ns)
    return found


def _scripts(target: int) -> list[int]:
    """A shell script or a command may start a launcher of its own, whose handler says nothing of the ranks'."""
    if target > 0:
        return [target]
    family = processes.family(-target)
    return [pid for pid in family if linux.has_variable(pid, "LOCAL_RANK")] or family
