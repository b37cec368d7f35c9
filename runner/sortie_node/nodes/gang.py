"""Carries events to the first node, and its order back to the others."""

from __future__ import annotations

import errno
import functools
import socket
import time
from typing import Callable

from ..base.channel import Message
from ..base.events import Events
from ..base.outcome import Unready
from ..setup.cluster import wait_for_master
from .gathering import Meeting, gather, join
from .link import Link
from .orders import GO, Event, Order, decide

TIMED_OUT = (errno.ETIMEDOUT, errno.EHOSTUNREACH, errno.ENETUNREACH)


class Gang:
    """The nodes of one attempt, as one of them sees it. Without a meeting it holds only that node."""

    def __init__(self, host: str, meeting: Meeting | None, on_broken_link: Callable[[str, bool], Event]) -> None:
        self.order = GO
        self._host = host
        self._meeting = meeting
        self._on_broken_link = on_broken_link
        self._decides = meeting is None or host == meeting.cluster.team[0]
        self._links: dict[str, Link] = {}
        self._events: list[Event] = []
        self.hosts = meeting.cluster.team if meeting else [host]
        self.leads = self._decides  # Unlike deciding, this passes to no other node.
        self.on_message: Callable[[str, Message], None] = lambda *_: None  # for those of watching.py

    @property
    def reachable(self) -> set[str]:
        return {self._host, *(host for host, link in self._links.items() if link.connection.fileno() >= 0)}

    def tell_first(self, **message: object) -> None:
        if self.leads:
            self.on_message(self._host, message)
        else:
            self._links[self.hosts[0]].send(**message)

    def tell_all(self, **message: object) -> None:
        for link in self._links.values():
            link.send(**message)
        self.on_message(self._host, message)

    def meet(self) -> None:
        """Returns when every node is there."""
        if self._meeting is None:
            return
        wait_for_master(self._meeting.cluster, self._meeting.timeout)
        if self._decides:
            self._links = gather(self._meeting)
            self._send(GO)
        else:
            self._follow(self._meeting)

    def _follow(self, meeting: Meeting) -> None:
        deadline = time.monotonic() + meeting.timeout
        while time.monotonic() < deadline:
            link, welcome = join(meeting._replace(timeout=round(deadline - time.monotonic()) or 1))
            orders = welcome or link.wait()
            if orders:
                self._links = {meeting.cluster.team[0]: link}
                self.order = Order(**[each for each in orders if "watch" not in each][-1])
                return
            link.connection.close()  # The first node died while it waited for the rest, and may be replaced.
        raise Unready(f"the job's pods had not all started within {meeting.timeout:g} s", "See why one is pending.")

    def listen(self, events: Events) -> None:
        for host, link in self._links.items():
            events.watch(link.connection, functools.partial(self._read, events, host, link))

    def report(self, event: Event) -> None:
        if self.order != GO or event in self._events:
            return
        self._events.append(event)
        if not self._decides:
            self._send(event)
            return
        self.order = decide([self._host, *self._links], self._events)
        if self.order != GO:
            self._send(self.order)

    def expected_order(self) -> Order:
        """The order, or until it arrives the one that this node's own events lead to."""
        return self.order if self._decides or self.order != GO else decide([self._host, *self._links], self._events)

    def hang_up(self, events: Events) -> None:
        for link in self._links.values():
            events.hang_up(link)

    def _read(self, events: Events, host: str, link: Link) -> None:
        timed_out = link.connection.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) in TIMED_OUT
        messages = None if timed_out else link.receive()
        for message in messages or []:
            if "watch" in message:
                self.on_message(host, message)
            elif self._decides:
                self.report(Event(**message))
            else:
                self.order = Order(**message)
        if messages is None:
            events.hang_up(link)
            own: list[Event] = []
            if not self._decides:  # This node takes over. Its own failure is probably an effect, so it comes second.
                self._decides, own, self._events = True, self._events, []
            for event in (self._on_broken_link(host, timed_out), *own):
                self.report(event)

    def _send(self, message: Event | Order) -> None:
        for link in self._links.values():
            link.send(**message._asdict())
