"""Writing files so that no reader sees half of one, and an error names the place."""

from __future__ import annotations

import fcntl
import os
from contextlib import contextmanager, suppress
from typing import BinaryIO, Iterator


@contextmanager
def replacing(path: str) -> Iterator[str]:
    """Yields a name to create, and then moves it to `path`. Safe with other writers, on other machines too."""
    draft = draft_beside(path)
    try:
        yield draft
        os.replace(draft, path)
    except OSError as error:
        error.filename = path
        raise
    finally:
        with suppress(OSError):  # Renaming a hard link onto its twin leaves both.
            os.unlink(draft)


def write_text(path: str, text: str) -> None:
    with replacing(path) as draft, open(draft, "w", encoding="utf-8", errors="replace") as file:
        file.write(text)


def create_once(path: str, text: str) -> None:
    """Of several writers the first wins, even where there are no locks."""
    draft = draft_beside(path)
    write_text(draft, text)
    try:
        os.link(draft, path)
    except OSError:  # It is there, or this file system has no hard links.
        if not os.path.exists(path):
            os.replace(draft, path)
            return
    os.unlink(draft)


@contextmanager
def locked(path: str) -> Iterator[BinaryIO]:
    """Opens or creates the file, and locks it where the file system can."""
    with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o666), "r+b", buffering=0) as file:
        with suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_EX)
        yield file


def lies_within(path: str, folder: str) -> bool:
    """Both are real paths."""
    return os.path.commonpath([folder, path]) == folder


def draft_beside(path: str) -> str:
    return os.path.join(os.path.dirname(path), f".sortie-{os.urandom(8).hex()}")
