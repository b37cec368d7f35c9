"""The command line. One file plays several parts, and each loads only its own modules, to start quickly."""

from __future__ import annotations

import os
import sys


def main() -> None:
    code = _dispatch(sys.argv[1:])
    sys.stderr.flush()
    os._exit(code)  # Nothing is left to clean up, and the interpreter's teardown would add 20 ms to each job.


def _dispatch(arguments: list[str]) -> int:
    if arguments == ["--shim"]:
        from .ranks.shim import shim

        return shim()
    if arguments[:1] == ["--remote-shell"]:
        from .ranks.shim import remote_shell

        return remote_shell(arguments[1], arguments[2:])
    if len(arguments) == 2 and arguments[0] == "--pod":
        from .nodes.pod import run_pod

        return run_pod(arguments[1])
    if len(arguments) != 1 or arguments[0].startswith("-"):
        print("usage: python3 runner.pyz NODE_JSON", file=sys.stderr)
        return 2
    from .node import run_node

    return run_node(arguments[0])
