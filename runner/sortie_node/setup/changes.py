"""Listing the files of a working folder that may be results: all but caches, environments and what tools build."""

from __future__ import annotations

import fnmatch
import os
import re
import stat
from typing import Collection, Tuple

Version = Tuple[int, int]  # a file's size and time of change

# Files and folders, at any depth.
NO_RESULTS = {
    "ours": (".sortie-*",),
    "Python's": ("__pycache__", "*.pyc", "__pypackages__"),
    "pip's": ("*.egg-info", ".eggs", "build/lib", "build/lib.*", "build/temp.*", "build/bdist.*"),
    "tools'": (".cache", ".git", ".ipynb_checkpoints", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".tox", ".nox"),
    "compilers'": (".nv", ".triton", "torchinductor_*"),
    "Hugging Face Hub's": ("models--*", "datasets--*", ".locks"),
    "NFS's, for a deleted file that is still open": (".nfs????????????????*",),
}
ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
CACHE_MARK = "CACHEDIR.TAG"

_NO_RESULT = re.compile("|".join(fnmatch.translate(each) for group in NO_RESULTS.values() for each in group))


def version_of(path: str) -> Version | None:
    """None for anything but a file or a link."""
    try:
        about = os.lstat(path)
    except OSError:
        return None
    return (about.st_size, about.st_mtime_ns) if stat.S_ISREG(about.st_mode) or stat.S_ISLNK(about.st_mode) else None


def list_files(root: str, left_out: Collection[str] = ()) -> dict[str, Version]:
    """By relative path. It follows no link, and enters no other file system: what is mounted there stays there."""
    found = {}
    for parent, folders, files in os.walk(root):
        names = {*folders, *files}
        if parent != root and (
            parent in left_out or names & {*ENVIRONMENT_MARKS, CACHE_MARK} or os.path.ismount(parent)
        ):
            folders.clear()
            continue
        start = "build/" if os.path.basename(parent) == "build" else ""
        names = {name for name in names if not (_NO_RESULT.match(name) or _NO_RESULT.match(start + name))}
        folders[:] = names.intersection(folders)
        for path in (os.path.join(parent, name) for name in names):
            if version := version_of(path):
                found[path[len(root) + 1 :]] = version
    return found
