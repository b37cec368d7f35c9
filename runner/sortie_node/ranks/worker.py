"""The runner's side of one worker. shim.py is the other side."""

from __future__ import annotations

import array
import errno
import os
import signal
import socket
import time
from contextlib import suppress

from ..base import linux, processes
from ..base.channel import Channel
from ..base.lifeline import new_lifeline
from ..base.outcome import CannotStart, Ending, Unready, how_it_ended, not_started, shell_code
from ..base.relay import Output
from .launch import Launch

BROADCAST_MEMORY = 5.0  # seconds for which a signal from Slurm counts as our own


class Worker:
    def __init__(self, channel: Channel, launch: Launch, folder: str, rank: int, variables: dict[str, str]) -> None:
        self.channel = channel
        self.rank = rank
        self.pid: int | None = None
        self.code: int | None = None
        self.ended_at: float | None = None
        self.terminated = False
        self.is_group = launch.program.signal_group
        self._broadcast_at: dict[int, float] = {}
        self.output = Output()
        self._program = launch.program
        lifeline = new_lifeline()
        descriptors = array.array("i", [lifeline, *(self.output.ends if launch.relays_output else ())])
        with suppress(OSError):
            channel.connection.sendmsg([b"."], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, descriptors)])
        os.close(lifeline)
        self.output.close_ends()
        variables = {**(launch.worker_variables(rank) if launch.worker_variables else {}), **variables}
        channel.send(argv=launch.program.argv, folder=folder, variables=variables)

    @property
    def target(self) -> int | None:
        """Whom a signal goes to: a process, or a group when negative."""
        return self.pid and (-self.pid if self.is_group else self.pid)

    @property
    def lives(self) -> bool:
        """With its shim killed, a worker may be adopted by another node's runner, and end unreported."""
        reports = self.channel.connection.fileno() >= 0
        return self.code is None and (reports or (self.pid is not None and linux.process_exists(self.pid)))

    def signal(self, number: int) -> None:
        if self.target and self.lives:
            processes.send(self.target, number)

    def terminate(self) -> None:
        """At most once, whoever asks: a second SIGTERM would interrupt a handler that is saving."""
        if self.pid and self.code is None and not self.terminated:
            self.terminated = True
            self.pass_on(signal.SIGTERM)

    def pass_on(self, number: int) -> None:
        """Unless the worker has just had that signal directly."""
        if number not in self._broadcast_at or time.monotonic() - self._broadcast_at[number] > BROADCAST_MEMORY:
            self.signal(number)

    def note_broadcast(self, number: int) -> None:
        """Something other than the launcher signalled the shim. Some Slurms signal all processes, the worker too."""
        self._broadcast_at[number] = time.monotonic()

    def failure(self, host: str, code: int) -> Ending:
        noticed = time.time()
        self.output.drain()
        headline = f"{host}: rank {self.rank} {how_it_ended(code)}"
        return Ending("failed", shell_code(code), headline, self.output.explanation(), noticed)

    def refusal(self, host: str, number: int) -> Ending:
        if number == errno.E2BIG:
            error = CannotStart("the arguments are too long for this system", "Pass the long ones in a file.")
        else:
            error = cannot_run(self._program.argv[0], number)
        return not_started(host, error)


def cannot_run(program: str, number: int) -> Unready:
    return Unready(
        f"cannot run {program}: {os.strerror(number)}", "Install it, or put it on PATH with the job's `setup`."
    )
