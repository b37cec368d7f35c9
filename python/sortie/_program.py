"""Runs the `sortie` program, and turns its JSON output and exit status into values and exceptions."""

from __future__ import annotations

import codecs
import contextlib
import json
import os
import selectors
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TextIO

from sortie import _as_sagemaker, _children, _credentials
from sortie.exceptions import Finding, InvalidJob, SortieError, error_of, findings_in

_BAD_INPUT = 2
_OUTSIDE_FAILURE = 3
_INTERRUPTED = 130

if _children.settings:  # A child that has lost its PYTHONPATH, and imports this package itself.
    _as_sagemaker.install()


def _installed_with_the_package() -> list[Path]:
    """After `pip install --user`, the package's prefix is not the interpreter's, and may not be on PATH."""
    package = Path(__file__).parent
    places = [package / "bin/sortie"]
    if package.match("lib*/python*/*-packages/sortie"):
        places.append(package.parents[3] / "bin/sortie")
    return places


def find() -> str:
    if named := os.environ.get("SORTIE_PROGRAM") or _children.settings.get("program"):
        found = shutil.which(named)
        message = f"SORTIE_PROGRAM names {named}, which is not a program"
    else:
        near = (*_installed_with_the_package(), Path(sys.executable).parent / "sortie", "sortie")
        found = next(filter(None, map(shutil.which, map(str, near))), None)
        message = "the sortie program is not installed with the package, beside the interpreter or on PATH"
    if not found:
        raise SortieError([Finding("error", "python.no-program", message, hint="install it, or set SORTIE_PROGRAM")])
    return found


@dataclass
class Reply:
    status: int
    out: bytes
    err: bytes = b""  # Only what was not shown as it came.
    interrupted: bool = False

    def json(self) -> Any:
        """The JSON that the program printed, whatever the exit status."""
        try:
            return json.loads(self.out)
        except ValueError:
            if self.interrupted:
                raise KeyboardInterrupt from None
            message = f"the sortie program ended with status {self.status} and no answer"
            hint = self.err.decode(errors="replace").strip()
            raise SortieError([Finding("error", "python.no-answer", message, hint=hint)]) from None

    def checked(self) -> Any:
        """The value, unless the command could not do its work. A job that failed is an answer like any other."""
        if self.interrupted or self.status == _INTERRUPTED:
            raise KeyboardInterrupt
        answer = self.json()
        if self.status == _BAD_INPUT:
            raise error_of(InvalidJob, findings_in(answer))
        if self.status == _OUTSIDE_FAILURE and "findings" in answer:
            raise error_of(SortieError, findings_in(answer))
        return answer


def ask(words: Sequence[str], *, stdin: str = "", boto_session: Any = None, progress: TextIO | None = None) -> Any:
    """Runs a command with `--json`, and returns its answer."""
    reply = call([*words, "--json"], stdin=stdin, boto_session=boto_session, progress=progress)
    answer = reply.checked()  # On failure this raises with the findings, so `err` is not shown.
    sys.stderr.write(reply.err.decode(errors="replace"))
    return answer


def text(words: Sequence[str], *, stdin: str = "", boto_session: Any = None) -> str:
    """Runs a command for what it prints without `--json`."""
    reply = call(words, stdin=stdin, boto_session=boto_session)
    if reply.interrupted or reply.status == _INTERRUPTED:
        raise KeyboardInterrupt
    if reply.status != 0:
        failure = InvalidJob if reply.status == _BAD_INPUT else SortieError
        raise failure([Finding("error", "python.command-failed", reply.err.decode(errors="replace").strip())])
    return reply.out.decode(errors="replace")


def call(words: Sequence[str], *, stdin: str = "", boto_session: Any = None, progress: TextIO | None = None) -> Reply:
    """Runs a command to its end. Its standard error goes to `progress` as it comes, or else into the reply."""
    with _credentials.environment_for(boto_session) as environment:
        return _Child(words, environment, progress).finish(stdin.encode(errors="surrogateescape"))


def _gets_ctrl_c_from_a_terminal() -> bool:
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def _terminal_behind(stream: TextIO | None) -> int | None:
    try:
        return stream.fileno() if stream and stream.isatty() else None
    except (AttributeError, OSError, ValueError):
        return None


def _relay_to(stream: TextIO) -> Callable[[bytes], None]:
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    encoding = getattr(stream, "encoding", None) or "utf-8"

    def relay(data: bytes) -> None:
        stream.write(decoder.decode(data, final=not data).encode(encoding, "replace").decode(encoding))
        stream.flush()

    return relay


class _Child:
    """The program decides what Ctrl-C means, and counts them, so each must reach it exactly once."""

    def __init__(self, words: Sequence[str], environment: Mapping[str, str], progress: TextIO | None) -> None:
        # At a terminal it stays in our process group, where ssh and git can ask for a password.
        self._forward_ctrl_c = not _gets_ctrl_c_from_a_terminal()
        self._interrupted = False
        self._progress = progress
        terminal = _terminal_behind(progress)
        if progress:
            progress.flush()
        self._process = subprocess.Popen(
            [find(), *words],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if terminal is None else terminal,
            env=_children.Untouched(environment),
            start_new_session=self._forward_ctrl_c,
        )

    def finish(self, stdin: bytes) -> Reply:
        out, err = bytearray(), bytearray()
        with self._process as process, selectors.DefaultSelector() as pipes:
            try:
                self._feed(stdin)
                self._listen(pipes, process.stdout, out.extend)
                self._listen(pipes, process.stderr, _relay_to(self._progress) if self._progress else err.extend)
                while pipes.get_map() or process.returncode is None:
                    self._step(pipes)
            except BaseException:
                process.terminate()  # A submitted job goes on. A deployment is undone, which `with` waits for.
                raise
        return Reply(process.returncode, bytes(out), bytes(err), self._interrupted)

    def _feed(self, data: bytes) -> None:
        assert self._process.stdin
        # The program reads all of its input before it prints anything, or none of it.
        with contextlib.suppress(BrokenPipeError), self._process.stdin as pipe:
            pipe.write(data)

    @staticmethod
    def _listen(pipes: selectors.BaseSelector, pipe: IO[bytes] | None, sink: Callable[[bytes], None]) -> None:
        if pipe:
            pipes.register(pipe, selectors.EVENT_READ, sink)

    def _step(self, pipes: selectors.BaseSelector) -> None:
        try:
            if not pipes.get_map():
                self._process.wait()
                return
            for key, _ in pipes.select():
                data = os.read(key.fd, 1 << 16)
                key.data(data)
                if not data:
                    pipes.unregister(key.fileobj)
        except KeyboardInterrupt:
            self._interrupted = True
            if self._forward_ctrl_c:
                self._process.send_signal(signal.SIGINT)
