"""Starts a program as `python` would. It imports nothing of the package, since Python 3.8 runs it too."""

from __future__ import annotations

import builtins
import os
import pkgutil
import runpy
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType

_replaced_mains: list[ModuleType] = []  # Their functions are still running.


def run(words: list[str]) -> None:
    """`words` are `SCRIPT ARGS...`, `-m MODULE ARGS...` or `-c CODE ARGS...`."""
    if words[0] == "-m":
        sys.argv = words[1:]
        runpy.run_module(words[1], run_name="__main__", alter_sys=True)
    elif words[0] == "-c":
        sys.argv = ["-c", *words[2:]]
        exec(compile(words[1], "<string>", "exec", dont_inherit=True), vars(_new_main()))
    else:
        sys.argv = words
        _run_path(words[0])


def _run_path(typed: str) -> None:
    path = os.path.join(os.getcwd(), typed)
    if not getattr(sys.flags, "safe_path", sys.flags.isolated):
        sys.path[0] = os.path.dirname(os.path.realpath(path))
    if pkgutil.get_importer(path) or path.endswith(".pyc"):  # A folder or an archive with a `__main__.py`
        runpy.run_path(path, run_name="__main__")
        return
    loader = SourceFileLoader("__main__", path)
    main = vars(_new_main())
    main.update(__file__=path, __cached__=None, __loader__=loader)
    exec(compile(loader.get_data(path), path, "exec", dont_inherit=True), main)


def _new_main() -> ModuleType:
    """It stays after its last line, as it does in Python, for threads and `atexit`."""
    _replaced_mains.append(sys.modules["__main__"])
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__builtins__=builtins)
    return main
