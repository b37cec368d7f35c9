"""Whether a rank's processes work, from what the kernel counts. Idle is not zero, so each count has a threshold."""

from __future__ import annotations

import time
from typing import Callable, Mapping, NamedTuple, Sequence

from ..base import linux

ONE_TICK = 0.015  # seconds of CPU that a process may show by rounding alone
BUSY_SHARE = 0.03  # of a core. Each of gloo's groups takes 0.3% for nothing.
MAIN_THREAD_SHARE = 0.01
TRICKLE = 200  # bytes a second, written or through TCP. A heartbeat to a file or a tracking service has fewer.
TRICKLE_BESIDE_NCCL = 2000  # which keeps its own connections alive
BULK = 16_000  # bytes a second that other threads read. One that samples the machine's load reads fewer.
LONGEST_AVERAGE = 15.0  # seconds


class Ours(NamedTuple):
    """Running totals that are no work of the job's: its log, and its answers to the runner."""

    printed: int = 0
    dumped: int = 0
    probe_cpu: float = 0.0


class Signs(NamedTuple):
    moved: bool  # it has worked for sure
    busy: bool  # its process uses the CPU, as one that waits for NCCL does too
    prints: bool  # which a thread may do in a job that hangs


class Activity:
    """One rank's. It averages over the time since the last work, so that a rare small burst is none."""

    def __init__(self) -> None:
        self._since: float | None = None
        self._use: dict[int, linux.Use] = {}
        self._ours = Ours()
        self._printed = 0
        self._traffic: dict[int, int] | None = None

    def look(
        self, pids: Sequence[int], ours: Ours, spins: bool, advanced: bool, tcp: Callable[[], Mapping[int, int]]
    ) -> Signs:
        """`pids` start with the rank's own process. `advanced` says that its stack or its collectives have changed."""
        now = time.monotonic()
        use = {pid: found for pid in pids for found in [linux.use_of(pid)] if found}
        prints, self._printed = ours.printed != self._printed, ours.printed
        moved = busy = True
        traffic = None
        sees_all = pids[0] in use and not any(linux.is_alive(pid) for pid in pids if pid not in use)
        if self._since is not None and not advanced and sees_all:
            seconds = now - self._since
            added = {pid: _less(each, self._use.get(pid)) for pid, each in use.items()}
            ours_added = Ours(*(new - old for new, old in zip(ours, self._ours)))  # type: ignore[arg-type]
            own = added[pids[0]]
            busy = own.cpu - ours_added.probe_cpu > ONE_TICK + BUSY_SHARE * seconds
            busy = busy or own.main_cpu > ONE_TICK + MAIN_THREAD_SHARE * seconds
            sockets = tcp()
            traffic = {inode: sockets[inode] for pid in use for inode in linux.sockets_of(pid) if inode in sockets}
            self._traffic = traffic if self._traffic is None else self._traffic
            sent = sum(count - self._traffic.get(inode, 0) for inode, count in traffic.items())
            moved = _has_moved(own, list(added.values()), sent, ours_added, seconds, spins)
        if moved or busy or self._since is None or now - self._since > LONGEST_AVERAGE:
            self._since, self._use, self._ours, self._traffic = now, use, ours, traffic
        return Signs(moved, busy, prints)


def _less(new: linux.Use, old: linux.Use | None) -> linux.Use:
    return linux.Use(*(a - b for a, b in zip(new, old))) if old else new  # type: ignore[arg-type]


def _has_moved(own: linux.Use, family: list[linux.Use], sent: int, ours: Ours, seconds: float, spins: bool) -> bool:
    helpers_cpu = sum(each.cpu + each.children_cpu for each in family) - own.cpu
    written = max(0, sum(each.written for each in family) - ours.printed - ours.dumped)
    return (
        helpers_cpu > ONE_TICK + BUSY_SHARE * seconds
        or (own.main_cpu > ONE_TICK + MAIN_THREAD_SHARE * seconds and not spins)
        or own.main_read > 0
        or sum(each.main_written for each in family) > ours.dumped
        or written + sent > (TRICKLE_BESIDE_NCCL if spins else TRICKLE) * seconds
        or sum(each.bulk for each in family) > BULK * seconds
    )
