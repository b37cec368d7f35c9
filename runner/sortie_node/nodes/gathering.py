"""How the runners of a job find each other: each dials the first."""

from __future__ import annotations

import os
import selectors
import socket
import time
from contextlib import suppress
from typing import NamedTuple

from ..base import linux
from ..base.channel import Message
from ..base.outcome import Unready, say
from ..setup.cluster import Cluster
from ..setup.spec import Spec
from .link import Link

UNVERIFIED_LIMIT = 256  # connections that have not yet proved that they hold the key
ANSWER_TIMEOUT = 30


class Meeting(NamedTuple):
    cluster: Cluster  # They meet at its master address and port.
    key: bytes
    timeout: float
    what: str  # for messages
    quiet: bool = False  # true keeps the wait out of the log


def gather(meeting: Meeting) -> dict[str, Link]:
    """Returns a link to each other node. The port is free again afterwards, for the script's MASTER_PORT."""
    cluster, key, timeout, what, _ = meeting
    expected = cluster.team[1:]
    joined: dict[str, Link] = {}
    unverified: list[Link] = []
    deadline = time.monotonic() + timeout
    with _listen(cluster) as listener, selectors.DefaultSelector() as selector:
        selector.register(listener, selectors.EVENT_READ)

        def settle(link: Link, host: str | None) -> None:
            selector.unregister(link.connection)
            unverified.remove(link)
            if host in expected:
                link.send(kind="welcome")
                joined[host] = link
            else:
                link.connection.close()

        while len(joined) < len(expected):
            if time.monotonic() > deadline:
                missing = ", ".join(host for host in expected if host not in joined)
                raise Unready(f"{missing} did not join the {what} within {timeout:g} s", _advice(cluster))
            for ready, _ in selector.select(1):
                if ready.fileobj is listener:
                    with suppress(OSError):
                        unverified.append(Link(linux.keep_alive(listener.accept()[0]), key, leads=True))
                        selector.register(unverified[-1].connection, selectors.EVENT_READ, unverified[-1])
                    continue
                messages = ready.data.receive()
                if messages != []:
                    settle(ready.data, messages[0]["host"] if messages else None)
            if len(unverified) > UNVERIFIED_LIMIT + len(expected):
                settle(unverified[0], None)
        for link in list(unverified):
            settle(link, None)
    return joined


def join(meeting: Meeting) -> tuple[Link, list[Message]]:
    """Returns the link to the first node, and the messages that came with its welcome."""
    cluster, key, timeout, what, quiet = meeting
    deadline = time.monotonic() + timeout
    if not quiet:
        say(f"waiting up to {timeout:g} s for {cluster.team[0]}, which leads the {what}")
    pause = 0.05
    while time.monotonic() < deadline:
        with suppress(OSError):
            wait = min(ANSWER_TIMEOUT, timeout)
            connection = socket.create_connection((cluster.master_addr, cluster.master_port), wait)
            link = Link(linux.keep_alive(connection), key, leads=False)
            messages = _introduce(link, cluster.host)
            if messages:
                connection.settimeout(None)
                return link, messages[1:]
            connection.close()
        time.sleep(pause)
        pause = min(pause * 1.2, 1)
    raise Unready(f"{cluster.team[0]} did not admit this node to the {what} within {timeout:g} s", _advice(cluster))


def _introduce(link: Link, host: str) -> list[Message] | None:
    while not link.challenged:
        if link.receive() is None:
            return None
    link.send(kind="hello", host=host)
    return link.wait()


def _advice(cluster: Cluster) -> str:
    address = f"{cluster.master_addr}:{cluster.master_port}"
    return f"Check that every node has started, can reach {address}, and has the same cluster key."


def _listen(cluster: Cluster) -> socket.socket:
    try:
        family = min(each[0] for each in socket.getaddrinfo(cluster.master_addr, None))  # IPv4 if there is a choice
        address = cluster.master_addr if cluster.on_loopback else ""
        return socket.create_server((address, cluster.master_port), family=family, backlog=socket.SOMAXCONN)
    except OSError as error:
        raise Unready(f"cannot listen on port {cluster.master_port}: {error.strerror}") from error


def cluster_key(spec: Spec) -> bytes:
    key = os.fsencode(os.environ.get("SORTIE_CLUSTER_KEY", "")).strip()
    path = os.path.join(spec.folder, "cluster.key")
    if not key and os.path.exists(path):
        with open(path, "rb") as file:
            key = file.read().strip()
    if not key:
        raise Unready(f"the nodes need a cluster key to meet: SORTIE_CLUSTER_KEY is not set, nor is there {path}")
    return key
