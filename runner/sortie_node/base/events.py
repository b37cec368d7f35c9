"""Waiting for sockets and signals in one thread."""

from __future__ import annotations

import os
import selectors
import signal
import socket
from typing import Callable, Iterable

from .channel import Channel, Message

PASSED_ON = (signal.SIGUSR1, signal.SIGUSR2)  # Slurm's --signal warns of the time limit with these


def stop_signals() -> list[signal.Signals]:
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    return [signal.SIGTERM, signal.SIGINT] + ([] if under_nohup else [signal.SIGHUP])


class Events:
    def __init__(self, signals: Iterable[int], on_signal: Callable[[int], None]) -> None:
        self._selector = selectors.DefaultSelector()
        self._on_signal = on_signal
        self._wakeup, end = os.pipe()
        os.set_blocking(end, False)
        signal.set_wakeup_fd(end, warn_on_full_buffer=False)
        for number in signals:
            signal.signal(number, lambda *_: None)
        self.watch(self._wakeup, self._read_signals)

    def watch(self, source: socket.socket | int, on_readable: Callable[[], None]) -> None:
        self._selector.register(source, selectors.EVENT_READ, on_readable)

    def listen(self, channel: Channel, on_message: Callable[[Message], None], on_close: Callable[[], None]) -> None:
        def read() -> None:
            messages = channel.receive()
            if messages is None:
                self.hang_up(channel)
                on_close()
            for message in messages or []:
                on_message(message)

        self.watch(channel.connection, read)

    def hang_up(self, channel: Channel) -> None:
        if channel.connection.fileno() >= 0:
            self._selector.unregister(channel.connection)
            channel.connection.close()

    def wait(self, timeout: float | None) -> None:
        ready = [key for key, _ in self._selector.select(timeout)]
        # Signals first: a worker that dies of the same signal that stops the job has not failed.
        for key in sorted(ready, key=lambda key: key.fd != self._wakeup):
            if self._selector.get_map().get(key.fd) is key:
                key.data()

    def _read_signals(self) -> None:
        for number in os.read(self._wakeup, 4096):
            self._on_signal(number)
