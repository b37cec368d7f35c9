"""Keeping hold of every process that the job starts, however it detaches itself."""

from __future__ import annotations

import os
import signal
import time
from contextlib import suppress
from typing import Iterator

PR_SET_CHILD_SUBREAPER = 36
KILL_WAIT = 30


def adopt_orphans() -> None:
    with suppress(ImportError, OSError, AttributeError):  # a Python built without libffi
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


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
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return {}
    return {pid: group for pid, parent, group in _all() if parent == os.getpid()}


def family(leader: int) -> list[int]:
    """The members of a process group, and all their descendants."""
    everyone = list(_all())
    found = [pid for pid, _, group in everyone if group == leader]
    for elder in found:  # It grows as we go.
        found.extend(pid for pid, parent, group in everyone if parent == elder and group != leader)
    return found


def _all() -> Iterator[tuple[int, int, int]]:
    """Each process, with its parent and its group."""
    for name in filter(str.isdecimal, os.listdir("/proc")):
        with suppress(OSError, ValueError), open(f"/proc/{name}/stat", "rb") as file:
            _state, parent, group = file.read().rpartition(b")")[2].split()[:3]
            yield int(name), int(parent), int(group)


def send(pid: int, number: int) -> None:
    """A negative id names a process group."""
    with suppress(ProcessLookupError, PermissionError):
        os.kill(pid, number)


def kill_all() -> None:
    """Each death hands us that process's children. One that is stuck in the kernel is given up on."""
    deadline = time.monotonic() + KILL_WAIT
    while time.monotonic() < deadline:
        left = children()
        if not left:
            return
        for pid in left:
            send(pid, signal.SIGKILL)
        time.sleep(0.01)
        list(reap())
