"""What a launcher starts in place of a worker.

The shim asks its node's runner what to run, starts that as its child and reports how it ends. So the script's
arguments never meet the parser of torchrun or mpirun, the runner knows each rank's own output and exit code, and a
launcher's early SIGKILL hits only the shim. The worker inherits the launcher's variables and CPU binding.
"""

from __future__ import annotations

import array
import os
import signal
import socket
import sys

from ..base import linux
from ..base.channel import ADDRESS_VARIABLE, Channel, Message
from ..base.lifeline import hold

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT)
AWAITED = (*STOP_SIGNALS, signal.SIGCHLD, signal.SIGUSR1, signal.SIGUSR2)
RANK_VARIABLES = ("OMPI_COMM_WORLD_RANK", "RANK")


def shim() -> int:
    signal.pthread_sigmask(signal.SIG_BLOCK, AWAITED)
    runner = _connect()
    runner.send(kind="ready", variables={name: os.environ.get(name) for name in RANK_VARIABLES})
    descriptors = _receive_descriptors(runner.connection)
    orders = runner.wait()
    if orders is None:
        return 128 + signal.SIGTERM
    try:
        pid = _start(orders[0], runner, *descriptors)
    except OSError as error:
        runner.send(kind="refused", errno=error.errno)
        runner.wait()
        return 127
    code = _wait(pid, runner)
    runner.send(kind="ended", code=code)
    runner.wait()  # The runner hangs up once the launcher may learn of the exit.
    return code if code >= 0 else 128 - code


def remote_shell(host: str, words: list[str]) -> int:
    """What mpirun calls in place of ssh."""
    _connect().send(kind="remote", host=host, command=" ".join(words))
    return 0


def _connect() -> Channel:
    addresses = os.environ.pop(ADDRESS_VARIABLE).split(",")
    rank = int(os.environ.get("OMPI_COMM_WORLD_RANK", 0))
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(linux.socket_address(addresses[rank % len(addresses)]))
    return Channel(connection)


def _receive_descriptors(connection: socket.socket) -> list[int]:
    """The worker's lifeline, then its stdout and stderr if the runner relays them."""
    descriptors = array.array("i")
    for _level, _kind, data in connection.recvmsg(1, socket.CMSG_SPACE(3 * descriptors.itemsize))[1]:
        descriptors.frombytes(data)
    return list(descriptors)


def _start(order: Message, runner: Channel, lifeline: int, *streams: int) -> int:
    os.chdir(order["folder"])
    os.environ.update(order["variables"])
    argv = [order["argv"][0] or sys.executable, *order["argv"][1:]]
    errors, errors_end = os.pipe()  # closes at a successful exec
    pid = os.fork()
    if pid == 0:
        try:
            os.setsid()
            hold(lifeline)
            runner.send(kind="started", pid=os.getpid())  # The shim may be killed before it could say so.
            for target, stream in enumerate(streams, 1):
                os.dup2(stream, target)
                os.close(stream)
            for maybe_ignored in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGTERM, signal.SIGINT):
                signal.signal(maybe_ignored, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_SETMASK, ())
            os.execvp(argv[0], argv)
        except OSError as error:
            os.write(errors_end, bytes([error.errno or 0]))
        finally:
            os._exit(127)
    for descriptor in (errors_end, *streams):
        os.close(descriptor)
    failure = os.read(errors, 1)
    if failure:
        raise OSError(failure[0], os.strerror(failure[0]))
    return pid


def _wait(pid: int, runner: Channel) -> int:
    while True:
        number, sender = linux.wait_for_signal(AWAITED)
        if number in STOP_SIGNALS:
            runner.send(kind="signalled", number=signal.SIGTERM, by_launcher=sender == os.getppid())
        elif number != signal.SIGCHLD and sender != os.getppid():
            runner.send(kind="signalled", number=number, by_launcher=False)
        ended, status = os.waitpid(pid, os.WNOHANG)
        if ended:
            return -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
