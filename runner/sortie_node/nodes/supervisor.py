"""The supervisor: one loop for local, Slurm and Kubernetes. It runs the node's runner as its child.

Each node reports events, the first node turns them into one order (orders.py), and each node carries that out.
"""

from __future__ import annotations

import os
import signal
import sys
import threading
import time
from typing import Callable

from .. import RUNNER
from ..base import linux, processes
from ..base.events import PASSED_ON, Events
from ..base.outcome import Ending, attempt_step, forget_last_attempt, how_it_ended, read_result, shell_code, stopped
from .gang import Gang
from .orders import GO, Event, Order
from .platform import Platform

POLL = 0.2


class Supervisor:
    def __init__(self, platform: Platform) -> None:
        self._platform = platform
        self._host = platform.cluster.host
        self._deadline = float("inf")
        self._runner: int | None = None
        linux.adopt_orphans()
        self._events = Events([*platform.signals, *PASSED_ON, signal.SIGCHLD], self._on_signal)

    def run(self) -> int:
        code = None
        while code is None:
            code = self._platform.after_attempt(*self._attempt())
        return code

    def _on_signal(self, number: int) -> None:
        if number in self._platform.signals:
            self._platform.received = self._platform.received or number
        elif number in PASSED_ON and self._runner:
            processes.send(self._runner, number)

    def _pending_event(self) -> Event | None:
        """Every source of events on this node, apart from the end of its runner."""
        event = self._platform.request()
        if event is None and time.monotonic() > self._deadline:
            return Event("stop", self._host, f"it reached max_run ({self._platform.max_run} s)")
        return event

    def _attempt(self) -> tuple[Order, Ending]:
        gang = Gang(self._host, self._platform.meeting(), self._platform.on_broken_link)
        failed = Event("failed", self._host, f"{self._host} failed")
        ending = self._prepare(gang, gang.meet)
        if ending:  # The nodes have not met, so no order will come.
            gang.report(self._pending_event() or failed)
            return gang.expected_order(), ending
        if self._platform.max_run:
            self._deadline = min(self._deadline, time.monotonic() + self._platform.max_run)
        gang.listen(self._events)
        ending = self._prepare(gang, self._platform.before_attempt) or self._run_node(gang)
        last = Event("done", self._host) if ending.outcome == "succeeded" else failed
        gang.report(self._pending_event() or last)
        while gang.order == GO:  # A node that has succeeded stays, since a restart would need it.
            self._events.wait(POLL)
            gang.report(self._pending_event() or last)
        gang.hang_up(self._events)
        return gang.order, ending

    def _prepare(self, gang: Gang, step: Callable[[], None]) -> Ending | None:
        """Runs a blocking step in a thread, and abandons it when the job ends. None means that it succeeded."""
        endings: list[Ending | None] = []
        thread = threading.Thread(target=lambda: endings.append(attempt_step(self._host, step)), daemon=True)
        if not self._pending_event():
            thread.start()
            thread.join(POLL)
        while thread.is_alive() and not self._pending_event() and gang.order.kind in ("go", "restart"):
            self._events.wait(POLL / 4)
        return endings[0] if endings else stopped()

    def _run_node(self, gang: Gang) -> Ending:
        spec, output = self._platform.spec, self._platform.folders.output
        forget_last_attempt(output)
        argv = [sys.executable, RUNNER, spec.file]
        self._runner = runner = os.posix_spawn(sys.executable, argv, os.environ, setsigmask=PASSED_ON)
        kill_at = None
        while (code := dict(processes.reap()).get(runner)) is None:
            self._events.wait(POLL)
            if event := self._pending_event():
                gang.report(event)  # before the script ends, or the other nodes would take its end for a failure
            order = gang.expected_order()
            if kill_at is None and order != GO:
                processes.send(runner, signal.SIGTERM)
                kill_at = time.monotonic() + order.kill_after
            if kill_at is not None and time.monotonic() > kill_at:
                processes.send(runner, signal.SIGKILL)
        self._runner = None
        processes.end_all(min(spec.stop_grace, processes.LINGER) if code >= 0 else 0)  # such as daemons of `setup`
        if ending := read_result(output):
            return ending
        from ..setup.kept import KeptFiles

        crashed = Ending("failed", shell_code(code) or 1, f"{self._host}: the runner {how_it_ended(code)}")
        ending = crashed._replace(time=time.time()) if kill_at is None else stopped()
        return KeptFiles(spec, self._platform.cluster).finish(ending)
