"""Ending the job's processes with a runner that is killed outright.

No process can be trusted with that: a dying launcher kills the shims, and may hang itself. So the kernel does it.
A lifeline is a pipe whose writing end only the runner has. When that closes, the reader's group is sent SIGKILL.
"""

from __future__ import annotations

import os
import select
import signal

from . import linux

_own_ends: list[int] = []


def new_lifeline() -> int:
    """Returns the reading end, for the new process."""
    _close_unheld()
    lifeline, own_end = os.pipe()
    _own_ends.append(own_end)
    return lifeline


def any_held() -> bool:
    """Whether any process still has a lifeline open."""
    _close_unheld()
    return bool(_own_ends)


def hold(lifeline: int) -> None:
    """For the leader of a new process group, before it becomes the job's program."""
    linux.kill_own_group_on_close(lifeline)
    if _other_end_is_closed(lifeline):  # The runner died a moment ago.
        os.kill(0, signal.SIGKILL)


def _close_unheld() -> None:
    for end in list(filter(_other_end_is_closed, _own_ends)):
        _own_ends.remove(end)
        os.close(end)


def _other_end_is_closed(end: int) -> bool:
    watch = select.poll()
    watch.register(end, 0)  # A hang-up or an error is reported unasked.
    return bool(watch.poll(0))
