"""Whether the job as a whole progresses, from each node's looks at its ranks. The work grows in step with the ranks."""

from __future__ import annotations

from typing import Any, Collection, Dict, Sequence

# Of one rank: `moved`, `busy` and `prints` (activity.py); `counts`, the collectives that it has begun in each group;
# `pending`, whether one of them is unfinished; and `spins`, whether waiting takes CPU, as under NCCL.
Look = Dict[str, Any]

REPORT_AFTER = 50.0  # seconds without progress
LONGEST_INTERVAL = 5.0
SILENT_AFTER = 4  # intervals without a look


def look_interval(stall_timeout: float | None) -> float:
    return min(LONGEST_INTERVAL, stall_timeout / 5) if stall_timeout else LONGEST_INTERVAL


def has_progressed(new: Sequence[Look], latest: Sequence[Look]) -> bool:
    """`new` are the looks since the last call, and `latest` has the last one of every live rank."""
    least: dict[str, int] = {}
    for look in latest:
        for group, count in look["counts"].items():
            least[group] = min(count, least.get(group, count))

    def waits(look: Look) -> bool:
        is_ahead = any(count > least.get(group, count) for group, count in look["counts"].items())
        return bool(look["pending"] and (look["spins"] or is_ahead))

    if not latest or any(look["moved"] or (look["busy"] and not waits(look)) for look in new):
        return True
    return any(look["prints"] for look in new) and not any(look["pending"] for look in latest)


class StallClock:
    def __init__(self, hosts: Collection[str]) -> None:
        self.quiet_ticks = 0  # Not seconds, which also pass while the job and its watcher are suspended.
        self._hosts = hosts
        self._latest: dict[str, list[Look]] = {}
        self._new: list[Look] = []
        self._seen_at: dict[str, int] = {}
        self._ticks = 0

    def add(self, host: str, looks: list[Look]) -> None:
        self._latest[host] = looks
        self._new += looks
        self._seen_at[host] = self._ticks

    def tick(self) -> None:
        """Once in each interval. Time counts only once every node has started its ranks."""
        self._ticks += 1
        new, self._new = self._new, []
        latest = [look for looks in self._latest.values() for look in looks]
        moves = len(self._latest) < len(self._hosts) or has_progressed(new, latest)
        self.quiet_ticks = 0 if moves else self.quiet_ticks + 1

    @property
    def silent(self) -> list[str]:
        return [host for host, tick in self._seen_at.items() if self._ticks - tick > SILENT_AFTER]
