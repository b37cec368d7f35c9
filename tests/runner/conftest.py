"""Runs the real runner as a process, from a node.json written by hand. No C++ is involved."""

import io
import json
import os
import subprocess
import sys
import tarfile
import textwrap
import zipfile
from pathlib import Path

import pytest
from beds.namespace import ADDRESS, Bed
from support.engines import ROOT, environment
from support.ports import unused_port
from support.waiting import wait_until

DEADLINE = 300


class Node:
    """One runner."""

    def __init__(self, job, host, argv, env, merged):
        self.folder = job.folder / host
        self.folder.mkdir(exist_ok=True)
        with open(self.folder / "stdout", "wb") as out, open(self.folder / "stderr", "wb") as err:
            streams = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": out if merged else err}
            self.process = subprocess.Popen(argv, env=env, cwd=job.folder, start_new_session=True, **streams)

    def wait(self):
        self.process.wait(DEADLINE)
        return self

    @property
    def code(self):
        return self.wait().process.returncode

    @property
    def result(self):
        return json.loads((self.wait().folder / "output/result.json").read_text())

    @property
    def failure(self):
        return (self.wait().folder / "output/failure").read_text()

    @property
    def stdout(self):
        return (self.folder / "stdout").read_bytes()

    @property
    def stderr(self):
        return (self.folder / "stderr").read_text(errors="replace")

    @property
    def printed(self):
        """The JSON lines of a node that succeeded."""
        assert self.code == 0, self.stderr
        return [json.loads(line) for line in self.stdout.splitlines()]

    def wait_for(self, text, count=1):
        def seen():
            ended = self.process.poll() is not None
            found = (self.stdout.decode(errors="replace") + self.stderr).count(text) >= count
            assert found or not ended, self.stderr
            return found

        wait_until(seen, f"{text!r} in the output", DEADLINE)


class Job:
    """`spec` is node.json, `files` is the bundle, and `env` is what the back end would set."""

    def __init__(self, folder, runner, python, prefix=()):
        self.folder, self.runner, self.python, self.prefix = folder, runner, Path(python), list(prefix)
        self.folder.mkdir()
        self.files = {}
        self.nodes = []
        self.options = []
        shared = {name: str(folder / name) for name in ("code", "model", "checkpoints")}
        own = {name: f"{folder}/{{host}}/{name}" for name in ("output", "input", "scratch")}
        self.spec = {
            "format": 1,
            "job_name": "trial",
            "start": {"kind": "script", "entry_point": "train.py"},
            "bundle": "code.tar.gz",
            "folders": shared | own,
            "output_data": str(folder / "data"),
            "stop_grace": 120,
            "rendezvous_timeout": DEADLINE,
        }
        self.port = unused_port()
        self.env = {
            "PATH": f"{self.python.parent}:/usr/bin:/bin",
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            "PIP_NO_INDEX": "1",
            "SORTIE_MASTER_ADDR": "127.0.0.1",
            "SORTIE_MASTER_PORT": str(self.port),
            "SORTIE_NETWORK_INTERFACE": "lo",
            "SORTIE_CLUSTER_KEY": "made-up-key",
            "SORTIE_NUM_GPUS": "0",
            "TEST_JOB": str(folder),
        }

    def script(self, text, name="train.py"):
        self.files[name] = "import json, os, signal, subprocess, sys, time\n" + textwrap.dedent(text)

    def tool(self, name, text):
        """Puts a shell script on PATH, in place of a program that cannot run here."""
        path = self.folder / "tools" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)
        self.env["PATH"] = f"{path.parent}:{self.env['PATH']}"

    def write(self):
        """A file is a text, or a pair of a text and the fields of its tar header."""
        (self.folder / "node.json").write_text(json.dumps(self.spec))
        if (self.folder / "code.tar.gz").exists():
            return
        with tarfile.open(self.folder / "code.tar.gz", "w:gz") as archive:
            for name, entry in self.files.items():
                content, fields = entry if isinstance(entry, tuple) else (entry, {})
                content = content if isinstance(content, bytes) else content.encode()
                member = tarfile.TarInfo(name)
                for field, value in {"size": len(content), **fields}.items():
                    setattr(member, field, value)
                archive.addfile(member, io.BytesIO(content))

    def start(self, rank=0, of=1, env=(), wrapper=(), merged=False):
        """A variable whose value is None is left out."""
        if not any(node.process.poll() is None for node in self.nodes):
            self.write()
        hosts = [f"algo-{number + 1}" for number in range(of)]
        variables = {"SORTIE_HOSTS": ",".join(hosts), "SORTIE_NODE_RANK": str(rank), **self.env, **dict(env)}
        variables = {name: value for name, value in variables.items() if value is not None}
        argv = [*self.prefix, *wrapper, self.python, self.runner, *self.options, self.folder / "node.json"]
        self.nodes.append(Node(self, hosts[rank], argv, variables, merged))
        return self.nodes[-1]

    def start_all(self, count):
        return [self.start(rank, count, env={"TEST_NODE": str(rank)}) for rank in range(count)]

    def start_apart(self, count):
        """As on several machines: each node has its own host name, and they do not meet on loopback."""
        assert self.prefix, "this needs the bed"
        self.env.update(SORTIE_MASTER_ADDR=ADDRESS, SORTIE_NETWORK_INTERFACE="br0")
        renamed = ["unshare", "--uts", "sh", "-c", 'hostname "machine$TEST_NODE" && exec "$@"', "sh"]
        return [self.start(rank, count, env={"TEST_NODE": str(rank)}, wrapper=renamed) for rank in range(count)]

    def run(self, **options):
        return self.start(**options).wait()

    def processes(self):
        """Those that inherited this job's variables."""
        mark = f"TEST_JOB={self.folder}".encode()
        found = []
        for path in Path("/proc").glob("[0-9]*/environ"):
            try:
                if mark in path.read_bytes().split(b"\0"):
                    found.append(int(path.parent.name))
            except OSError:
                continue
        return found

    def close(self):
        for node in self.nodes:
            node.process.kill()
            node.process.wait()
        wait_until(lambda: not self.processes(), "the job's processes to end")


@pytest.fixture(scope="session")
def runner(tmp_path_factory):
    path = tmp_path_factory.mktemp("a runner") / "runner.pyz"
    with zipfile.ZipFile(path, "w") as archive:
        for source in (each for kind in ("py", "json", "txt") for each in (ROOT / "runner").rglob(f"*.{kind}")):
            archive.write(source, source.relative_to(ROOT / "runner"))
    return path


@pytest.fixture
def new_job(tmp_path, runner):
    jobs = []

    def make(python=sys.executable, prefix=()):
        jobs.append(Job(tmp_path / f"job é {len(jobs)}", runner, python, prefix))
        return jobs[-1]

    yield make
    for job in jobs:
        job.close()


@pytest.fixture
def job(new_job):
    """Under the oldest Python that the runner supports. The launchers' tests cover a newer one."""
    return new_job(environment("python38") / "bin/python")


@pytest.fixture(scope="session")
def private_network():
    """Launchers listen on every interface, so they get a bed where one can be made."""
    if os.geteuid() != 0 or subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode != 0:
        yield []
        return
    with Bed() as bed:
        yield bed.prefix


@pytest.fixture
def distributed(new_job, private_network):
    def make(kind, processes=1, **distribution):
        job = new_job(environment("torch") / "bin/python", private_network)
        job.spec["distribution"] = {"kind": kind, "processes_per_host": processes, **distribution}
        return job

    return make
