"""Keeps the pods of a Kubernetes job in step: they start, end and start again together.

Each pod reports to the first, which turns the first report that matters into one order for all.
"""

from __future__ import annotations

import errno
import functools
import socket
import time
from typing import TYPE_CHECKING, NamedTuple

from ..base.events import Events
from ..base.outcome import Unready
from ..setup.cluster import wait_for_master
from .gathering import Meeting, gather, join
from .link import Link

if TYPE_CHECKING:
    from ..base.channel import Message

SILENCE = (errno.ETIMEDOUT, errno.EHOSTUNREACH, errno.ENETUNREACH)


class Order(NamedTuple):
    kind: str  # done, failed, stop or restart
    reason: str = ""


class Gang:
    """One attempt. Without a meeting the pod is alone."""

    def __init__(self, host: str, meeting: Meeting | None) -> None:
        self.order: Order | None = None
        self._host = host
        self._meeting = meeting
        self._leads = meeting is None or host == meeting.cluster.team[0]
        self._links: dict[str, Link] = {}
        self._early: list[Message] = []
        self._done: set[str] = set()

    def meet(self) -> None:
        """Returns when every pod is there."""
        if self._meeting is None:
            return
        wait_for_master(self._meeting.cluster, self._meeting.timeout)
        if self._leads:
            self._links = gather(self._meeting)
            self._send(Order("go"))
        else:
            self._follow(self._meeting)

    def _follow(self, meeting: Meeting) -> None:
        leader = meeting.cluster.team[0]
        deadline = time.monotonic() + meeting.timeout
        while time.monotonic() < deadline:
            link, welcome = join(meeting._replace(timeout=round(deadline - time.monotonic()) or 1))
            self._links = {leader: link}
            messages: list[Message] | None = welcome
            while messages == []:
                messages = link.receive()
            if messages:
                self._early = messages[1:]
                return
            link.connection.close()  # The first pod went while it waited for the rest, and may be replaced.
        raise Unready(f"the job's pods had not all started within {meeting.timeout:g} s", "See why one is pending.")

    def listen(self, events: Events) -> None:
        for host, link in self._links.items():
            events.watch(link.connection, functools.partial(self._read, events, host, link))
        for message in self._early:
            self._hear(next(iter(self._links)), Order(**message))

    def report(self, word: Order) -> None:
        if self._leads:
            self._hear(self._host, word)
        elif self.order is None:
            self._send(word)

    def part(self, events: Events) -> None:
        for link in self._links.values():
            events.hang_up(link)

    def _read(self, events: Events, host: str, link: Link) -> None:
        went_silent = link.connection.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) in SILENCE
        messages = None if went_silent else link.receive()
        for message in messages or []:
            self._hear(host, Order(**message))
        if messages is None:
            events.hang_up(link)
            # A lost machine's pod is replaced. One that was killed, as for its memory, has failed.
            lost = Order("restart", f"{host} no longer answers")
            self._hear(host, lost if went_silent else Order("failed", f"{host} was killed"))

    def _hear(self, host: str, word: Order) -> None:
        if self.order:
            return
        if self._leads and word.kind == "done":
            self._done.add(host)
            if len(self._done) <= len(self._links):
                return
        self.order = word
        if self._leads:
            self._send(word)

    def _send(self, word: Order) -> None:
        for link in self._links.values():
            link.send(**word._asdict())
