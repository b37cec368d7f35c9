"""A private network, mount table and host name, with no route out.

Slurm and the kubelet listen on every interface and dockerd rewrites firewall rules, so each engine gets a bed of its
own. Servers also share a process namespace, which ends them all when the bed closes or the test process dies. Clients
stay outside that one, so their process ids, signals and exit statuses are the ordinary ones.
"""

import os
import shlex
import shutil
import socket
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from support.engines import program, require
from support.waiting import wait_until

ADDRESS = "10.200.0.1"
_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
_HOSTS = f"127.0.0.1 localhost\n{ADDRESS} bed login\n"
# The bridge has an address of its own, or it would take that of each port that joins it.
# Process 1 reaps orphans until `cat` sees the end of a pipe that only the test process holds.
_SET_UP = f"""
hostname bed
ip link set lo up
ip link add br0 address 02:00:00:00:00:01 type bridge
ip address add {ADDRESS}/24 dev br0
ip link set br0 up
mount --bind hosts /etc/hosts
[ ! -e /etc/resolv.conf ] || mount --bind resolv.conf /etc/resolv.conf
mount -t tmpfs -o mode=755 none /run
unshare --pid --fork --kill-child --mount-proc bash -c 'echo ready; cat >/dev/null; exit'
exit
"""


class Bed:
    """`folder` holds the servers' files. `prefix`, `env` and `path` are what a client needs to run inside."""

    def __init__(self):
        program("ip", "iproute2")
        unshare = [program("unshare", "util-linux"), "--net", "--mount", "--uts"]
        allowed = os.geteuid() == 0 and subprocess.run([*unshare, "true"], capture_output=True).returncode == 0
        require(allowed, "root, with the right to create namespaces")
        # Not under TMPDIR: the path of a Unix socket must be short.
        self.folder = Path(tempfile.mkdtemp(prefix="bed-", dir="/tmp"))
        self.env = {}
        self.path = []
        self._servers = {}
        self.write("hosts", _HOSTS)
        self.write("resolv.conf", "")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._keeper = subprocess.Popen([*unshare, "sh", "-ec", _SET_UP], **pipes, **self._options())
        if not self._keeper.stdout.readline():
            self.close()
            raise RuntimeError("could not set up the bed's namespaces")
        self.prefix = _entry(self._keeper.pid)
        in_folder = ["env", f"--chdir={self.folder}"]
        self._client_prefix = [*self.prefix, *in_folder]
        self._server_prefix = [*_entry(_child(_child(self._keeper.pid))), "--pid", *in_folder]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def write(self, relative, text, mode=0o644):
        path = self.folder / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(mode)
        return path

    def run(self, *command, input=None, check=True, timeout=300):
        """Runs a client inside, in `folder`. Returns its CompletedProcess, with text."""
        return self._run(self._client_prefix, command, input, check, timeout)

    def start_client(self, *command, **options):
        """Like `run`, but returns a Popen at once."""
        return subprocess.Popen([*self._client_prefix, *command], **options, **self._options())

    def succeeds(self, *command):
        return self.run(*command, check=False).returncode == 0

    @contextmanager
    def wrapping(self, name, script):
        """Puts bash lines in place of a program, where `path` has the folder `wrappers`. `$real` is the program."""
        folders = [str(folder) for folder in self.path if folder.name != "wrappers"]
        real = shutil.which(name, path=":".join([*folders, _PATH])) or ""
        wrapper = self.write(f"wrappers/{name}", f"#!/bin/bash\nreal={real}\n{script}\n", mode=0o755)
        try:
            yield
        finally:
            wrapper.unlink()

    def prepare_servers(self, script):
        """Runs shell lines among the servers, whose mounts the clients do not see."""
        self._run(self._server_prefix, ["sh", "-ec", script], None, True, 300)

    def serve(self, name, *command):
        """Starts a server that stays in the foreground. Its output goes to NAME.log."""
        with open(self.folder / f"{name}.log", "ab") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self._servers[name] = subprocess.Popen([*self._server_prefix, *command], **streams, **self._options())

    def wait_until(self, predicate, what, timeout=300):
        """Like support.waiting.wait_until, but gives up as soon as a server dies, and shows the logs."""

        def check():
            for name, server in self._servers.items():
                if server.poll() is not None:
                    raise RuntimeError(f"{name} exited with status {server.returncode}")
            return predicate()

        try:
            return wait_until(check, what, timeout)
        except (RuntimeError, TimeoutError) as error:
            error.add_note(self.logs())
            raise

    def call(self, function, *args):
        """Calls a Python function on the bed's network. The sockets that it opens stay there."""

        def inside():
            with open(f"/proc/{self._keeper.pid}/ns/net") as network:
                os.setns(network, os.CLONE_NEWNET)
            return function(*args)

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(inside).result()

    def listens(self, port, host="127.0.0.1"):
        with self.call(socket.socket) as probe:
            return probe.connect_ex((host, port)) == 0

    def logs(self, lines=15):
        """The end of each server's log."""
        ends = {log: log.read_text(errors="replace").splitlines()[-lines:] for log in sorted(self.folder.glob("*.log"))}
        return "\n".join(f"--- {log.name}\n" + "\n".join(end) for log, end in ends.items())

    def close(self):
        self._keeper.communicate()
        for server in self._servers.values():
            server.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _options(self):
        env = {"PATH": ":".join([*map(str, self.path), _PATH]), "HOME": str(self.folder), "LANG": "C.UTF-8"}
        # In a session of its own, Ctrl-C at the terminal does not reach it.
        return {"env": env | self.env, "cwd": self.folder, "start_new_session": True}

    def _run(self, prefix, command, input, check, timeout):
        words = list(map(str, command))
        options = {"capture_output": True, "text": True, "errors": "replace", "timeout": timeout, **self._options()}
        done = subprocess.run([*prefix, *words], input=input or "", **options)
        if check and done.returncode != 0:
            raise RuntimeError(f"`{shlex.join(words)}` exited {done.returncode}\n{done.stdout}{done.stderr}")
        return done


class Engine(Bed):
    """A bed that starts its servers in `start`, and is closed again if that fails."""

    def __init__(self, **options):
        super().__init__()
        try:
            self.start(**options)
        except BaseException:
            self.close()
            raise

    def start(self):
        raise NotImplementedError


def _entry(pid):
    return [str(program("nsenter", "util-linux")), f"--target={pid}", "--net", "--mount", "--uts"]


def _child(pid):
    return int(subprocess.check_output([program("pgrep", "procps"), "--parent", str(pid)]))
