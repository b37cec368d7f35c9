"""Writing files so that no reader sees half of one, and an error names the place."""

from __future__ import annotations

import os
from contextlib import contextmanager, suppress
from typing import Iterator


@contextmanager
def replacing(path: str) -> Iterator[str]:
    """Yields a name to create, and then moves it to `path`. Safe with other writers, on other machines too."""
    draft = os.path.join(os.path.dirname(path), f".sortie-{os.urandom(8).hex()}")
    try:
        yield draft
        os.replace(draft, path)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(draft)
        if isinstance(error, OSError):
            error.filename = path
        raise


def write_text(path: str, text: str) -> None:
    with replacing(path) as draft, open(draft, "w", encoding="utf-8", errors="replace") as file:
        file.write(text)
