"""Listing the files of a working folder that may be results: all but caches, environments and what tools build."""

from __future__ import annotations

import fnmatch
import os
import re
import stat
from typing import Collection, Iterable, Tuple

Version = Tuple[int, int]  # a file's size and time of change

# Files and folders, at any depth. Nobody misses the first, and the log names the others.
LITTER = {
    "ours": (".sortie-*",),
    "Python's": ("__pycache__", "*.pyc"),
    "NFS's, for a deleted file that is still open": (".nfs????????????????*",),
}
CACHES = {
    "pip's": ("__pypackages__", "*.egg-info", ".eggs", "build/lib", "build/lib.*", "build/temp.*", "build/bdist.*"),
    "tools'": (".git", ".ipynb_checkpoints", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".tox", ".nox"),
    "compilers'": (".nv", ".triton", "torchinductor_*"),
    "libraries'": tuple(f".cache/{each}" for each in ("huggingface", "torch*", "pip", "uv", "wandb", "matplotlib")),
    "Hugging Face Hub's locks": (".locks/models--*", ".locks/datasets--*", ".locks/spaces--*"),
}
HUB_REPOSITORY = re.compile("(models|datasets|spaces)--")
HUB_MARKS = ("blobs", "snapshots")
ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
CACHE_MARK = "CACHEDIR.TAG"


def any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns)))


_LITTER = any_of(each for group in LITTER.values() for each in group)
_CACHE = any_of(each for group in CACHES.values() for each in group if "/" not in each)
_CACHE_IN_FOLDER = any_of(each for group in CACHES.values() for each in group if "/" in each)


def version_of(path: str) -> Version | None:
    """None for anything but a file or a link."""
    try:
        about = os.lstat(path)
    except OSError:
        return None
    return (about.st_size, about.st_mtime_ns) if stat.S_ISREG(about.st_mode) or stat.S_ISLNK(about.st_mode) else None


def list_files(root: str, left_out: Collection[str] = (), caches: set[str] | None = None) -> dict[str, Version]:
    """By relative path. It follows no link, and enters no other file system: what is mounted there stays there.

    The caches and environments that it passes over are added to `caches`.
    """
    found = {}
    caches = set() if caches is None else caches
    for parent, folders, files in os.walk(root):
        names = {name for name in (*folders, *files) if not _LITTER.match(name)}
        if parent != root and (parent in left_out or os.path.ismount(parent)):
            names.clear()
        elif parent != root and _is_cache(parent, names):
            caches.add(parent[len(root) + 1 :])
            names.clear()
        above = os.path.basename(parent)
        cached = {name for name in names if _CACHE.match(name) or _CACHE_IN_FOLDER.match(f"{above}/{name}")}
        caches.update(os.path.join(parent, name)[len(root) + 1 :] for name in cached)
        names -= cached
        folders[:] = names.intersection(folders)
        for path in (os.path.join(parent, name) for name in names):
            if version := version_of(path):
                found[path[len(root) + 1 :]] = version
    return found


def _is_cache(folder: str, names: set[str]) -> bool:
    if HUB_REPOSITORY.match(os.path.basename(folder)) and names.issuperset(HUB_MARKS):
        return True
    return not names.isdisjoint({*ENVIRONMENT_MARKS, CACHE_MARK})
