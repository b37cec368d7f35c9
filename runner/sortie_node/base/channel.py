"""Messages between the runner and the processes that work for it: one JSON object on each line."""

from __future__ import annotations

import json
import socket
from contextlib import suppress
from typing import Any, Dict

Message = Dict[str, Any]

# The runner's socket: its name or, where one mpirun serves several nodes on one machine, a name for each rank.
ADDRESS_VARIABLE = "SORTIE_RUNNER_SOCKET"
SUPERVISOR_VARIABLE = "SORTIE_SUPERVISOR_SOCKET"  # the descriptor on which a runner reaches its supervisor
# Marks a child of the runner that is no part of the script: nvidia-smi, or a command of `sortie exec`.
ASIDE_VARIABLE = "SORTIE_ASIDE"


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self._buffer = b""

    def send(self, **message: Any) -> None:
        """Ignores a closed connection, which `receive` reports."""
        with suppress(OSError):
            self.connection.sendall(self._encode(message) + b"\n")

    def receive(self) -> list[Message] | None:
        """Reads once, and returns the messages that are now whole. None when the peer has gone."""
        try:
            data = self.connection.recv(1 << 16)
            *lines, self._buffer = (self._buffer + data).split(b"\n")
            return [self._decode(line) for line in lines] if data else None
        except (OSError, ValueError):
            return None

    def wait(self) -> list[Message] | None:
        """Blocks until at least one message is whole. None when the peer has gone."""
        messages = self.receive()
        while messages == []:
            messages = self.receive()
        return messages

    def _encode(self, message: Message) -> bytes:
        return json.dumps(message).encode()

    def _decode(self, line: bytes) -> Message:
        message: Message = json.loads(line)
        return message
