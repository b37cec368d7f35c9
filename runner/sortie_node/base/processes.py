"""Finding, signalling and reaping the processes of a job, detached ones included."""

from __future__ import annotations

import os
import signal
import time
from contextlib import suppress
from typing import Iterator

from . import linux

LINGER = 10.0  # the most seconds between SIGTERM and SIGKILL for what a job leaves behind when nobody stopped it
KILL_WAIT = 30


def reap() -> Iterator[tuple[int, int]]:
    """The id and code of each child that has ended; the code is negative after a signal."""
    with suppress(ChildProcessError):
        while True:
            pid, status = os.waitpid(-1, os.WNOHANG)
            if pid == 0:
                return
            yield pid, -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)


def children() -> dict[int, int]:
    """Each child, adopted ones included, with its process group."""
    if not linux.has_children():
        return {}
    return {pid: group for pid, parent, group in linux.all_processes() if parent == os.getpid()}


def family(leader: int) -> list[int]:
    """The members of a process group, and all their descendants."""
    everyone = linux.all_processes()
    found = [pid for pid, _, group in everyone if group == leader]
    for ancestor in found:  # The list grows during the loop.
        found.extend(pid for pid, parent, group in everyone if parent == ancestor and group != leader)
    return found


def send(pid: int, number: int) -> None:
    """A negative id names a process group."""
    with suppress(ProcessLookupError, PermissionError):
        os.kill(pid, number)


def end_all(grace: float = 0) -> None:
    """Ends all descendants, with SIGTERM for `grace` seconds and then SIGKILL. Gives up on one stuck in the kernel."""
    kill_at = time.monotonic() + grace
    signalled: set[int] = set()
    while (left := children()) and time.monotonic() < kill_at + KILL_WAIT:  # We adopt the children of each that dies.
        is_late = time.monotonic() >= kill_at
        for pid in left.keys() if is_late else left.keys() - signalled:
            send(pid, signal.SIGKILL if is_late else signal.SIGTERM)
        signalled.update(left)
        time.sleep(0.01)
        list(reap())
