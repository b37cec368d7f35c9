"""Ending the job's processes with a runner that is killed outright.

No process can be trusted with that: a dying launcher kills the stand-ins, and may hang itself. So the kernel does it.
A lifeline is a pipe whose writing end only the runner has. When that closes, the reader's group is sent SIGKILL.
"""

from __future__ import annotations

import fcntl
import os
import select
import signal


def new_lifeline() -> int:
    """The end to pass on. Ours stays open until we die."""
    return os.pipe()[0]


def hold(lifeline: int) -> None:
    """For the leader of a new process group, before it becomes the job's program."""
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    closed = select.poll()
    closed.register(lifeline, select.POLLIN)
    if closed.poll(0):  # The runner died a moment ago.
        os.kill(0, signal.SIGKILL)
