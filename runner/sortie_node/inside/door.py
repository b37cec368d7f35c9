"""The runner's side of a visit. visitor.py is the other side.

A socket in the abstract namespace has no file permissions. So a visitor shows a key, which is in a file that only the
run's owner can read.
"""

from __future__ import annotations

import array
import json
import os
import shlex
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any, Callable, Dict, List, Mapping

from .. import RUNNER
from ..base import linux
from ..base.channel import ASIDE_VARIABLE
from ..base.files import replacing
from ..ranks.launch import runner_command
from ..setup.job import Job

SCRIPT_NAME = "visit.sh"
SOCKET_NAME = "visit.socket"
GREETING_BYTES = 40  # the key, then the purpose, padded with spaces
GREETING_WAIT = 10.0

# Outside the node's container, our own Python may be absent or be another.
SCRIPT = """\
export SORTIE_DOOR={door}
cd "${{0%/*}}" || exit 125
for python in {python} python3; do
  "$python" -I -S -c 'import sys; sys.exit(sys.version_info < (3, 8))' 2>/dev/null </dev/null &&
    exec "$python" -I -S {runner} --visit "$@"
done
echo "sortie: looking inside needs Python 3.8 or later as python3 on $(hostname), outside any container" >&2
exit 125
"""

Question = Callable[[], List[Dict[str, Any]]]  # gives a row for each rank, with secrets masked


class Door:
    def __init__(self, job: Job, environment: dict[str, str], questions: Mapping[str, Question]) -> None:
        self._job = job
        self._environment = environment
        self._questions = questions
        self._script = os.path.join(job.folders.output, SCRIPT_NAME)
        self._socket_file = os.path.join(job.folders.output, SOCKET_NAME)
        self._key = os.urandom(16).hex()
        self._listener = socket.socket(socket.AF_UNIX)

    def open(self) -> None:
        address = self._bind()
        self._listener.listen()
        owner = os.stat(self._job.folders.output).st_uid
        words = {"door": f"{address}:{self._key}", "python": sys.executable, "runner": RUNNER}
        text = SCRIPT.format(**{name: shlex.quote(word) for name, word in words.items()})
        with replacing(self._script) as draft, open(os.open(draft, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            file.write(os.fsencode(text))
            if os.geteuid() == 0:  # as in Docker on Slurm, where the owner comes from outside
                with suppress(OSError):
                    os.chown(draft, owner, -1)
        threading.Thread(target=self._accept, args=({0, os.geteuid(), owner},), daemon=True).start()

    def close(self) -> None:
        for path in (self._script, self._socket_file):
            with suppress(OSError):
                os.unlink(path)
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)

    def _bind(self) -> str:
        """On Slurm the visitor is outside the container, which may have its own network. Only a file joins them."""
        if self._job.spec.container and "SLURM_JOB_ID" in os.environ:
            with suppress(FileNotFoundError):
                os.unlink(self._socket_file)
            with suppress(OSError):  # Not every file system holds sockets.
                linux.bind_to_file(self._listener, self._socket_file)
                os.chmod(self._socket_file, 0o666)
                return f"./{SOCKET_NAME}"
        name = f"sortie-{os.urandom(16).hex()}"
        self._listener.bind(linux.socket_address(name))
        return name

    def _accept(self, users: set[int]) -> None:
        with suppress(OSError):
            while True:
                connection, _ = self._listener.accept()
                if linux.peer_user(connection) in users:
                    threading.Thread(target=self._serve, args=(connection,), daemon=True).start()
                else:
                    connection.close()

    def _serve(self, connection: socket.socket) -> None:
        from hmac import compare_digest

        streams = array.array("i")
        with connection, suppress(OSError):
            connection.settimeout(GREETING_WAIT)
            greeting, extras, *_ = connection.recvmsg(GREETING_BYTES, socket.CMSG_SPACE(3 * streams.itemsize))
            for _level, _kind, data in extras:
                streams.frombytes(data)
            connection.settimeout(None)
            purpose = greeting[len(self._key) :].strip().decode(errors="replace")
            if compare_digest(greeting[: len(self._key)], self._key.encode()):
                if purpose == "exec" and len(streams) == 3:
                    self._start_command(connection, list(streams))
                elif purpose in self._questions:
                    self._answer(connection, self._questions[purpose])
        for stream in streams:
            os.close(stream)

    def _answer(self, connection: socket.socket, question: Question) -> None:
        cluster = self._job.cluster
        answer = {"node": cluster.host, "node_rank": cluster.rank, "ranks": question()}
        connection.sendall(json.dumps(answer).encode() + b"\n")

    def _start_command(self, connection: socket.socket, streams: list[int]) -> None:
        """Under a process of its own, since the monitor takes the exit codes of all our children."""
        keeper = subprocess.Popen(
            runner_command("--command", str(connection.fileno()), self._job.spec.file),
            cwd=self._job.working_folder,
            env={**self._environment, ASIDE_VARIABLE: "1"},
            stdin=streams[0],
            stdout=streams[1],
            stderr=streams[2],
            pass_fds=[connection.fileno()],
            start_new_session=True,
        )
        keeper.returncode = 0
