"""Finding the cause of a failure in a stream of output, in bounded memory."""

from __future__ import annotations

import re
from typing import Any

HEADER = b"Traceback (most recent call last):"
CHAIN_MARKS = (b"During handling of the above exception", b"The above exception was the direct cause")
CRASH_MARK = b"Fatal Python error: "  # faulthandler's first words
CRASH_BYTES = 1 << 16
TAIL_BYTES = 8192
TAIL_LINES = 10
LINE_BYTES = 2000
FRAME_LINES = 60
MESSAGE_LINES = 8
CUT = "[...]"


class Traceback:
    def __init__(self, prefix: bytes) -> None:
        self.prefix = prefix  # such as PyTorch's "[rank0]: "
        self.lines = [HEADER]
        self.exception = b""
        self.message_lines = 0

    def take(self, line: bytes) -> bool:
        """Returns whether the line belongs to this traceback."""
        if line.startswith(self.prefix.rstrip()):
            line = line[len(self.prefix) :]
        if line.startswith(CHAIN_MARKS):
            self.exception, self.message_lines = b"", 0
        elif self.exception:
            self.message_lines += 1
            if HEADER in line or self.message_lines > MESSAGE_LINES:
                return False
            if line.strip() and not line[:1].isspace() and not self._message_goes_on():
                return False
        elif line.strip() and not line[:1].isspace() and HEADER not in line:
            self.exception = line
        self.lines.append(line)
        if len(self.lines) > FRAME_LINES:
            self.lines[1:3] = [CUT.encode()]
        return True

    def _message_goes_on(self) -> bool:
        return self.exception.rstrip().endswith(b":") or bool(self.prefix)


class Watcher:
    """Keeps the first traceback, the latest one, and the last lines."""

    def __init__(self) -> None:
        self._first: Traceback | None = None
        self._latest: Traceback | None = None
        self._open = False
        self._unfinished = b""
        self._tail = b""
        self._crash = b""
        self._before_crash = b""

    def feed(self, chunk: bytes) -> None:
        if CRASH_MARK in chunk:
            before, mark, rest = chunk.rpartition(CRASH_MARK)
            self._before_crash, self._crash = (self._tail + before)[-TAIL_BYTES:], mark + rest
        elif self._crash:
            self._crash = self._crash + chunk if len(self._crash) < CRASH_BYTES else b""
        self._tail = (self._tail + chunk[-TAIL_BYTES:])[-TAIL_BYTES:]
        whole, newline, rest = (self._unfinished + chunk).rpartition(b"\n")
        # The end of a long line may be the header, after a progress bar. Inside a traceback its start matters.
        self._unfinished = rest[:LINE_BYTES] if self._open else rest[-LINE_BYTES:]
        if newline and (self._open or HEADER in whole):
            for line in whole.split(b"\n"):
                self._read(line.rstrip(b"\r"))

    def _read(self, line: bytes) -> None:
        self._open = self._open and self._latest is not None and self._latest.take(line[:LINE_BYTES])
        if not self._open and line.endswith(HEADER):
            prefix = re.search(rb"(\[[\w,]+\](<\w+>)?: ?)?$", line[: -len(HEADER)][-64:])
            self._latest = Traceback(prefix.group() if prefix else b"")
            self._first = self._first or self._latest
            self._open = True

    def traceback(self) -> str:
        if self._first is None or self._latest is None:
            return ""
        lines = b"\n".join(self._first.lines).rstrip()
        # The first one may have been handled, and only logged.
        if self._latest.exception not in (b"", self._first.exception):
            lines += b"\nThe last exception was " + self._latest.exception
        return lines.decode(errors="replace")

    def last_lines(self) -> str:
        tail, crash = self.last_words()
        lines = (
            tail.rstrip().split("\n")[-TAIL_LINES:] + crash.partition("\nExtension modules")[0].split("\n")[:TAIL_LINES]
        )
        return "\n".join(lines).strip("\n")

    def last_words(self) -> tuple[str, str]:
        """The end of the output as a terminal shows it, without PyTorch's prefixes; then faulthandler's report."""
        lines = (self._before_crash if self._crash else self._tail).decode(errors="replace").split("\n")
        tail = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)
        return re.sub(r"(?m)^\[rank\d+\]: ?", "", tail), self._crash.decode(errors="replace")


def dumped_stack(dump: str) -> list[list[Any]]:
    """From faulthandler's report, outermost frame first: the thread that has crashed, or else the main one."""
    threads = re.split(r"(?m)^(?=(?:Current thread|Thread|Stack) )", dump)
    chosen = next((each for each in threads if each.startswith("Current") and "  File " in each), threads[-1])
    frames = re.findall(r'(?m)^  File "(.+)", line (\d+) in (.*)$', chosen)
    return [[_unescaped(file), int(line), _unescaped(function)] for file, line, function in reversed(frames)]


def _unescaped(name: str) -> str:
    return re.sub(r"\\(x[\da-f]{2}|u[\da-f]{4}|U[\da-f]{8})", lambda found: chr(int(found[1][1:], 16)), name)


def shorten(text: str, limit: int) -> str:
    """Drops the outer frames first, and keeps the start of each line, where an exception has its name."""
    if len(text) <= limit:
        return text
    width = limit // 3
    lines = [line if len(line) <= width else line[: width - len(CUT)] + CUT for line in text.split("\n")]
    frames = [index for index, line in enumerate(lines) if line.startswith('  File "')]
    after_frames = range(frames[-1] if frames else len(lines), len(lines))
    exception = next((index for index in after_frames if not lines[index].startswith(" ")), len(lines) - 1)
    kept = set()
    left = limit - len(CUT)
    for index in (exception, len(lines) - 1, *range(len(lines) - 2, -1, -1)):
        if index not in kept:
            left -= len(lines[index]) + 1
            if left < 0:
                break
            kept.add(index)
    return "\n".join([CUT] * (len(kept) < len(lines)) + [lines[index] for index in sorted(kept)])
