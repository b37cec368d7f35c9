"""What the runners of an MPI job tell each other, in place of ssh. It works without a supervisor, as on SageMaker.

The first runs mpirun, and each other one starts that node's daemon. Open MPI cannot join daemons over loopback, so on
one machine mpirun starts every rank itself, and each rank's shim reports to the runner of its own node.
"""

from __future__ import annotations

import os
import pwd
import socket
import time
from contextlib import suppress
from functools import partial
from typing import Any

from ..base.channel import Message
from ..base.outcome import Ending, say
from ..nodes.link import Link
from ..ranks.monitor import Monitor, Peers
from ..setup.job import Job


def _lost(host: str, other: str) -> Ending:
    return Ending("failed", 1, f"{host}: lost contact with {other}", "", time.time())


def _login_shell() -> str:
    """The shell for mpirun's command line: /bin/sh, unless the user's is a csh, for which mpirun uses other syntax."""
    with suppress(KeyError):
        shell = pwd.getpwuid(os.getuid()).pw_shell
        if shell.endswith("csh"):
            return shell
    return "/bin/sh"


def _heard_of(failure: list[Any]) -> Ending:
    """Another node's failure, with a later time, so that the other node counts as the first to fail."""
    return Ending(*failure)._replace(time=time.time())


class Leader(Peers):
    def __init__(self, job: Job, links: dict[str, Link], aliases: dict[str, str]) -> None:
        self._job = job
        self._host = job.cluster.host
        self._links = links
        self._aliases = aliases  # from the names that mpirun knows to the hosts
        self._busy = set(links)
        self._addresses: dict[str, str] = {}
        self._workers: set[int] = set()

    def attach(self, monitor: Monitor) -> None:
        self._monitor = monitor
        for host, link in self._links.items():
            monitor.events.listen(link, partial(self._on_message, host), partial(self._on_close, host))
        while len(self._addresses) < len(self._links) and not monitor.ending:
            monitor.events.wait(None)

    def runner_addresses(self, own: str) -> list[str]:
        if not self._job.cluster.on_loopback:
            return [own]
        return [self._addresses.get(host, own) for host in self._job.cluster.team for _ in range(self._job.processes)]

    def foreign_workers(self) -> set[int]:
        return self._workers if self._job.cluster.on_loopback else set()

    def run_remotely(self, host: str, command: str) -> None:
        if host not in self._aliases:
            headline = f"{self._host}: mpirun asked for {host}, which is no node of this job"
            self._monitor.abort(Ending("failed", 1, headline, "Remove the hosts from its options.", time.time()))
            return
        self._links[self._aliases[host]].send(kind="run", command=command)

    def share(self, kind: str, **fields: object) -> None:
        if kind in ("stop", "end"):
            for link in self._links.values():
                link.send(kind=kind, **fields)

    def still_saving(self) -> bool:
        return bool(self._busy)

    def _on_message(self, host: str, message: Message) -> None:
        if message["kind"] == "attached":
            self._addresses[host] = message["address"]
            if message["hostname"] == socket.gethostname() and not self._job.cluster.on_loopback:
                say(f"{host} and {self._host} have the same host name, with which Open MPI may hang")
        elif message["kind"] == "worker":
            self._workers.add(message["pid"])
        elif message["kind"] == "stop":
            self._monitor.stop()
        elif message["kind"] == "idle":
            self._busy.discard(host)
        elif message["kind"] == "failure":
            self._monitor.fail(_heard_of(message["failure"]))

    def _on_close(self, host: str) -> None:
        self._busy.discard(host)
        self._monitor.abort(_lost(self._host, host))


class Follower(Peers):
    def __init__(self, host: str, leader: str, link: Link, early: list[Message]) -> None:
        self._host = host
        self._leader = leader
        self._link = link
        self._early = early
        self._over = False

    def attach(self, monitor: Monitor) -> None:
        self._monitor = monitor
        monitor.events.listen(self._link, self._on_message, self._on_close)
        self._link.send(kind="attached", address=monitor.address, hostname=socket.gethostname())
        for message in self._early:
            self._on_message(message)

    def share(self, kind: str, **fields: object) -> None:
        if kind != "end":
            self._link.send(kind=kind, **fields)

    def still_saving(self) -> bool:
        return not self._over

    def _on_message(self, message: Message) -> None:
        if message["kind"] == "run":
            # mpirun composed this line for the user's login shell, and the link has verified who sent it.
            self._monitor.start_launcher([_login_shell(), "-c", message["command"]])
        elif message["kind"] == "stop":
            self._monitor.stop()
        elif message["kind"] == "end":
            self._over = True
            if message["failure"]:
                self._monitor.fail(_heard_of(message["failure"]))
            self._monitor.finish(message["code"])

    def _on_close(self) -> None:
        if not self._over:
            self._over = True
            self._monitor.abort(_lost(self._host, self._leader))
