"""A TCP connection between two nodes' runners, on which each has proved that it holds the cluster key.

Each side sends a random challenge, and both derive a key for this connection from the two. Every message is signed
with it, together with its direction and number, so none can be forged, replayed or reflected. It is not encrypted.
"""

from __future__ import annotations

import hmac
import os
import socket

from ..base.channel import Channel, Message

CHALLENGE_BYTES = 32
MESSAGE_LIMIT = 1 << 20  # for a peer that has yet to prove itself


class Link(Channel):
    def __init__(self, connection: socket.socket, cluster_key: bytes, leads: bool) -> None:
        super().__init__(connection)
        self._cluster_key = cluster_key
        self._leads = leads
        self._ours = os.urandom(CHALLENGE_BYTES)
        self._theirs = b""
        self._sent = self._received = 0
        connection.sendall(self._ours)

    @property
    def challenged(self) -> bool:
        """Whether the peer's challenge has arrived. Nothing can be sent before."""
        return len(self._theirs) == CHALLENGE_BYTES

    def receive(self) -> list[Message] | None:
        if self.challenged:
            return super().receive() if self._received or len(self._buffer) < MESSAGE_LIMIT else None
        try:
            data = self.connection.recv(CHALLENGE_BYTES - len(self._theirs))
        except OSError:
            return None
        self._theirs += data
        return [] if data else None

    def _encode(self, message: Message) -> bytes:
        text = super()._encode(message)
        self._sent += 1
        return self._signature(self._leads, self._sent, text) + b" " + text

    def _decode(self, line: bytes) -> Message:
        signature, _, text = line.partition(b" ")
        self._received += 1
        if not hmac.compare_digest(signature, self._signature(not self._leads, self._received, text)):
            raise ValueError("the peer does not hold the cluster key")
        return super()._decode(text)

    def _signature(self, from_leader: bool, number: int, text: bytes) -> bytes:
        challenges = self._ours + self._theirs if self._leads else self._theirs + self._ours
        key = hmac.digest(self._cluster_key, challenges, "sha256")
        return hmac.digest(key, b"%d %d " % (from_leader, number) + text, "sha256").hex().encode()
