"""Counts how long a job has run in the job's storage, since a suspension or an eviction replaces its pods."""

from __future__ import annotations

import os
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from ..base.files import write_text
from ..base.outcome import CannotStart

if TYPE_CHECKING:
    from ..aws.s3 import S3

PERIOD = 10  # A pod whose machine is lost leaves this many seconds uncounted.


class Clock:
    """`file` holds the seconds. With `s3` it is a copy of the object `uri`."""

    def __init__(self, file: str, s3: S3 | None = None, uri: str = "") -> None:
        self._file, self._s3, self._uri = file, s3, uri
        self._zero: float | None = None
        self._lock = threading.Lock()

    @property
    def spent(self) -> float:
        return 0.0 if self._zero is None else time.monotonic() - self._zero

    def start(self) -> None:
        """Goes on from where this node's earlier pods left off. Only the first call counts."""
        if self._zero is not None:
            return
        if self._s3 and self._uri in self._s3.list(self._uri):
            self._s3.get(self._uri, self._file)
        earlier = 0.0
        with suppress(OSError, ValueError), open(self._file, encoding="utf-8") as file:
            earlier = float(file.read())
        self._zero = time.monotonic() - earlier
        threading.Thread(target=self._keep_saving, daemon=True).start()

    def save(self) -> None:
        # Full or distant storage must not end a job that may not need it.
        with self._lock, suppress(OSError, CannotStart):
            if self._zero is None:
                return
            os.makedirs(os.path.dirname(self._file), exist_ok=True)
            write_text(self._file, f"{self.spent:.1f}\n")
            if self._s3:
                self._s3.put(self._file, self._uri)

    def _keep_saving(self) -> None:
        while True:
            time.sleep(PERIOD)
            self.save()
