"""The command line. One file plays three parts, and each loads only its own modules, to start quickly."""

import sys


def main() -> None:
    arguments = sys.argv[1:]
    if arguments == ["--stand-in"]:
        from .stand_in import stand_in

        sys.exit(stand_in())
    if arguments[:1] == ["--remote-shell"]:
        from .stand_in import remote_shell

        sys.exit(remote_shell(arguments[1], arguments[2:]))
    if len(arguments) != 1 or arguments[0].startswith("-"):
        print("usage: python3 runner.pyz NODE_JSON", file=sys.stderr)
        sys.exit(2)
    from .node import run_node

    sys.exit(run_node(arguments[0]))
