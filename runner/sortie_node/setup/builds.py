"""Keeping the nodes' builds apart: pip builds inside a package's folder, which other nodes may share."""

from __future__ import annotations

import os
import re
import shutil
from contextlib import ExitStack, contextmanager, suppress
from typing import Iterator
from urllib.parse import unquote

from ..base.files import locked
from ..base.outcome import Unready
from .changes import ENVIRONMENT_MARKS
from .job import Job

MAY_NAME_FOLDER = re.compile(r"^\s*(\.|-e|--editable|[^#\s:]*/|['\"$])|file:", re.MULTILINE)
ABSOLUTE_PATH = re.compile(r"(?:^|[\s='\"]|file:)(/[^\n'\"\[#;]*)")
PROJECT_FILES = ("pyproject.toml", "setup.py")
LARGEST_COPIED = 16 << 20  # A larger file is data or a checkpoint, which no build changes.


def may_name_folder(requirements: str) -> bool:
    return bool(MAY_NAME_FOLDER.search(requirements))


def copy_code(job: Job) -> str:
    """Returns this node's own copy."""

    def environments(parent: str, names: list[str]) -> list[str]:
        return [name for name in names if any(os.path.exists(f"{parent}/{name}/{each}") for each in ENVIRONMENT_MARKS)]

    def copy(source: str, path: str) -> None:
        (os.symlink if os.path.getsize(source) > LARGEST_COPIED else shutil.copy2)(source, path)

    shutil.rmtree(job.build_folder, ignore_errors=True)
    try:
        shutil.copytree(job.folders.code, job.build_folder, symlinks=True, ignore=environments, copy_function=copy)
    except shutil.Error as errors:  # Other nodes, and their scripts, make and remove files there meanwhile.
        for source, _, cause in errors.args[0]:
            if os.path.isfile(source):
                raise Unready(f"cannot copy the code to {job.build_folder}, to build it: {cause}") from errors
    return job.build_folder


@contextmanager
def taking_turns(requirements: str) -> Iterator[None]:
    """A project that is named by its absolute path is built where it lies, so nodes and jobs wait for each other."""
    paths = (unquote(path.strip()) for path in ABSOLUTE_PATH.findall(os.path.expandvars(requirements)))
    projects = {os.path.realpath(path) for path in paths for name in PROJECT_FILES if os.path.isfile(f"{path}/{name}")}
    with ExitStack() as locks:
        for project in sorted(projects):
            with suppress(OSError):  # Nobody builds in a folder that cannot be written.
                locks.enter_context(locked(os.path.join(project, ".sortie-build.lock")))
        yield
