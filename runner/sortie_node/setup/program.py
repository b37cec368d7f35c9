"""The command line of one worker."""

from __future__ import annotations

import json
import os
import subprocess
from codecs import BOM_UTF8
from typing import NamedTuple, Sequence

from ..base.files import replacing, write_text
from ..base.outcome import CannotStart
from .environment import STRING_LIMIT, room, size_of
from .job import Job
from .source import STAMP

# Does what `python FILE` or `python -m MODULE` does, with a command line that is too long for the kernel.
FROM_FILE = """\
import json, os, runpy, sys
with open(sys.argv[1]) as file:
    words = json.load(file)
if words[0] == "-m":
    sys.argv, sys.path[0] = words[1:], os.getcwd()
    runpy.run_module(words[1], run_name="__main__", alter_sys=True)
else:
    sys.argv, sys.path[0] = words, os.path.dirname(os.path.realpath(words[0]))
    runpy.run_path(words[0], run_name="__main__")
"""


class Program(NamedTuple):
    argv: list[str]
    # True for a shell, which passes no signal on. False for Python, or else the processes of a DataLoader would die
    # while the script is saving.
    signal_group: bool


def is_python(job: Job) -> bool:
    return job.start["kind"] == "module" or str(job.start.get("entry_point")).endswith(".py")


def worker_program(job: Job, python: str, through: Sequence[str] = ()) -> Program:
    """`through` are words for the interpreter that come before the script, such as `-m mpi4py`."""
    start = job.start
    if start["kind"] == "module":
        return python_program(job, python, [*through, "-m", start["module"], *job.args])
    if start["kind"] == "command":
        argv = [job.cluster.fill(item) for item in start["argv"]]
    elif is_python(job):
        return python_program(job, python, [*through, _entry_point(job), *job.args])
    else:
        path = os.path.join(job.folders.code, _entry_point(job))
        if os.path.exists(os.path.join(job.folders.code, STAMP)):
            _undo_windows_format(path)
        argv = _executable(path)
    return Program([*argv, *job.args], signal_group=True)


def python_program(job: Job, python: str, words: list[str]) -> Program:
    sizes = [size_of(word) for word in words]
    if max(sizes) > STRING_LIMIT or sum(sizes) > room():
        path = os.path.join(job.folders.scratch, "arguments.json")
        write_text(path, json.dumps(words))
        words = ["-c", FROM_FILE, path]
    return Program([python, *words], signal_group=False)


def has_module(python: str, module: str, environment: dict[str, str]) -> bool:
    check = f"import importlib.util, sys; sys.exit(importlib.util.find_spec({module!r}) is None)"
    return subprocess.run([python, "-c", check], env=environment, check=False).returncode == 0


def first_line_command(path: str) -> list[str]:
    """The interpreter on a file's #! line, split as the kernel does. Empty without such a line."""
    with open(path, "rb") as file:
        line = file.readline(4096)
    return os.fsdecode(line[2:]).strip().split(None, 1) if line.startswith(b"#!") else []


def _entry_point(job: Job) -> str:
    name: str = job.start["entry_point"]
    if not os.path.isfile(os.path.join(job.folders.code, name)):
        raise CannotStart(
            f"the entry point {name} is not in {job.folders.code}",
            "Check entry_point and source_dir, and that no ignore file leaves it out.",
        )
    if job.spec.working_dir:
        return os.path.join(job.folders.code, name)
    return f"./{name}" if name.startswith("-") else name


def _undo_windows_format(path: str) -> None:
    """A shell takes a BOM or a CR as part of a word. In place, as scripts find their neighbours through $0."""
    with open(path, "rb") as file:
        first = file.readline(4096)
        if b"\0" in first or not (first.startswith(BOM_UTF8) or first.endswith(b"\r\n")):
            return
        text = first + file.read()
    text = text[len(BOM_UTF8) :] if text.startswith(BOM_UTF8) else text
    with replacing(path) as draft, open(draft, "wb") as copy:
        copy.write(text.replace(b"\r\n", b"\n"))
        os.chmod(draft, os.stat(path).st_mode)


def _executable(path: str) -> list[str]:
    interpreter = first_line_command(path)
    if interpreter:
        return [*interpreter, path]
    with open(path, "rb") as file:
        is_binary = file.read(4) == b"\x7fELF"
    if not is_binary:
        return ["/bin/bash" if os.path.exists("/bin/bash") else "/bin/sh", path]
    if not os.access(path, os.X_OK):
        os.chmod(path, os.stat(path).st_mode | 0o100)
    return [path]
