"""What Sortie starts on a node to reach its runner, through the script that door.py has written."""

from __future__ import annotations

import array
import os
import signal
import socket
import sys
import termios
import tty
from contextlib import suppress

from ..base import linux
from ..base.channel import Channel

ANSWER_MARK = "sortie-answer "  # A login's profile and srun may print lines of their own.
UNREACHED_CODE = 125


def visit(purpose: str, argv: list[str]) -> int:
    address, key = os.environ["SORTIE_DOOR"].split(":")
    connection = socket.socket(socket.AF_UNIX)
    streams = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [0, 1, 2]))] if purpose == "exec" else []
    try:
        connection.connect(address if "/" in address else linux.socket_address(address))
        # Once a runner has been killed, anyone may take its address.
        if os.geteuid() != 0 and linux.peer_user(connection) not in (0, os.geteuid()):
            return _unreached("another user has the runner's address")
        connection.sendmsg([f"{key}{purpose:8}".encode()], streams)
    except OSError as error:
        return _unreached(f"the node's runner does not answer: {error.strerror}")
    return _follow_command(Channel(connection), argv) if purpose == "exec" else _print_answer(connection)


def _unreached(reason: str) -> int:
    print(f"sortie: {reason}", file=sys.stderr)
    return UNREACHED_CODE


def _print_answer(connection: socket.socket) -> int:
    answer = b""
    with suppress(OSError):
        answer = connection.makefile("rb").readline()
    if not answer.endswith(b"\n"):
        return _unreached("the node's runner gave no answer")
    # In short lines: srun mixes the longer ones of several nodes.
    text, name = answer.decode().strip(), os.urandom(4).hex()
    for start in range(0, len(text), 800):
        print(f"{ANSWER_MARK}{name} {text[start : start + 800]}|", flush=True)
    return 0


def _follow_command(keeper: Channel, argv: list[str]) -> int:
    has_terminal = os.isatty(0) and os.isatty(1)
    modes = termios.tcgetattr(0) if has_terminal else None
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGWINCH):
        signal.signal(number, lambda received, _: keeper.send(signal=received))
    try:
        if modes:
            tty.setraw(0, termios.TCSANOW)
        keeper.send(argv=argv, terminal=os.environ.get("TERM", "dumb") if has_terminal else None)
        replies = keeper.wait()
    finally:
        if modes:
            with suppress(termios.error):
                termios.tcsetattr(0, termios.TCSADRAIN, modes)
    return int(replies[0]["code"]) if replies else _unreached("the job has ended on this node, and the command with it")
