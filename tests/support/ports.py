"""Ports for programs that bind them later."""

import contextlib
import os
import socket

# Below those that the kernel hands out and those that Sortie picks, so nothing takes one in the meantime. Each of
# pytest's workers has its own.
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_WORKERS = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))
_candidates = iter(range(10000 + _WORKER, 20000, _WORKERS))


def unused_port():
    """Never the same one twice."""
    for port in _candidates:
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise RuntimeError("no port from 10000 to 19999 is left")
