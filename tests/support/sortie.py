"""Runs the built program as a user would, cut off from the real home folder and from AWS."""

import json
import os
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from support.engines import ROOT
from support.sanitizers import Sanitizers

PROGRAM = Path(os.environ.get("SORTIE_PROGRAM", ROOT / "build/release/bin/sortie")).absolute()
ENDED = ("succeeded", "failed", "stopped")
MADE_UP_AWS = {
    "AWS_ACCESS_KEY_ID": "testkey",
    "AWS_SECRET_ACCESS_KEY": "testsecret",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:1",  # Nothing listens there.
}
# The interpreter's own folder comes first because a version manager's shim needs the real HOME.
PATH = f"{Path(sys.executable).parent}:/usr/local/bin:/usr/bin:/bin"


@dataclass
class Reply:
    status: int
    out: str
    err: str

    @property
    def json(self):
        try:
            return json.loads(self.out)
        except ValueError:
            raise AssertionError(f"standard output is not one JSON value\n{self}") from None

    def __str__(self):
        return f"exit status {self.status}\n--- out\n{self.out}\n--- err\n{self.err}"


class Sortie:
    """`project` is the working folder, `home` is SORTIE_HOME, and `env` is the program's whole environment."""

    def __init__(self, folder):
        self.program = PROGRAM
        self.project = folder / "my projé"
        self.home = folder / "sortie-home"
        user, temporary = folder / "user", folder / "tmp"
        for path in (self.project, user, temporary):
            path.mkdir(parents=True)
        self._sanitizers = Sanitizers(folder)
        self.env = {
            "PATH": PATH,
            "LANG": "C.UTF-8",
            "HOME": str(user),
            "TMPDIR": str(temporary),
            "SORTIE_HOME": str(self.home),
            "XDG_CONFIG_HOME": str(user / ".config"),
            "XDG_CONFIG_DIRS": str(folder / "etc"),
            "XDG_CACHE_HOME": str(user / ".cache"),
            "XDG_DATA_HOME": str(user / ".local/share"),
            "XDG_STATE_HOME": str(user / ".local/state"),
            **MADE_UP_AWS,
            **self._sanitizers.env,
        }
        self._folder = folder
        self._prefix = []
        self._user = None
        self._started = []

    def write(self, relative, text):
        """Writes text or bytes to a file of the project, and returns its path."""
        path = self.project / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def job(self, keys, name="job.yaml"):
        """Writes a job file as JSON, which is also YAML, and returns its name."""
        self.write(name, json.dumps(keys, indent=2, ensure_ascii=False, default=os.fspath) + "\n")
        return name

    def add_to_path(self, *folders):
        """Puts folders first on PATH, such as `environment("torch") / "bin"`."""
        self.env["PATH"] = ":".join([*map(str, folders), self.env["PATH"]])

    def enter(self, bed):
        """Runs later commands with the bed's variables, and in its namespaces and as its user if it has any."""
        self.env.update(bed.env)
        self.add_to_path(*getattr(bed, "path", ()))
        self._prefix = getattr(bed, "prefix", None) or self._prefix
        self._user = getattr(bed, "user", None) or self._user

    def __call__(self, *args, input="", env=None, check=False, cwd=None, timeout=600):
        """Runs one command to its end. In `env`, None removes a variable. `check` asserts exit status 0."""
        __tracebackhide__ = True
        data = input if isinstance(input, bytes) else input.encode()
        done = subprocess.run(**self._command(args, env, cwd), input=data, capture_output=True, timeout=timeout)
        reply = Reply(done.returncode, *(text.decode(errors="surrogateescape") for text in (done.stdout, done.stderr)))
        self._sanitizers.read(reply.err)
        if check:
            _expect(0, reply, args)
        return reply

    def json(self, *args, status=0, **options):
        """Runs a command with --json, asserts its exit status, and returns the value that it printed."""
        __tracebackhide__ = True
        end = args.index("--") if "--" in args else len(args)
        reply = self(*args[:end], "--json", *args[end:], **options)
        _expect(status, reply, args)
        return reply.json

    def start(self, *args, env=None, cwd=None, **options):
        """Starts a command in its own session, with text pipes. Ctrl-C is `os.killpg(process.pid, SIGINT)`."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        process = subprocess.Popen(**self._command(args, env, cwd), start_new_session=True, **(pipes | options))
        self._started.append(process)
        return process

    def close(self):
        """Ends every command and every run that the test left going, and fails on a sanitizer's report."""
        self._end_all()
        self._sanitizers.check(self.home)

    def _end_all(self):
        for process in self._started:
            with process:
                if process.poll() is None:
                    os.killpg(process.pid, 9)
        if not any((self.home / "runs").glob("*")):
            return
        # The test may have broken PATH, or left its AWS hanging. That server ends its own jobs.
        env = {**MADE_UP_AWS, "AWS_MAX_ATTEMPTS": "1", "PATH": f"{self.env.get('PATH', '')}:{PATH}"}
        listed = self("list", "--json", env=env)
        for run in listed.json if listed.status == 0 else []:
            if run["state"] not in ENDED and run.get("backend") not in ("sagemaker", "batch"):
                self("stop", run["id"], "--kill", env=env)

    def _command(self, args, env, cwd):
        folder = self.project / (cwd or "")
        if self._user:
            self._user.give(self._folder)
        # Entering a mount namespace resets the working folder.
        prefix = [*self._prefix, "/usr/bin/env", f"--chdir={folder}"] if self._prefix else []
        variables = {name: str(value) for name, value in (self.env | (env or {})).items() if value is not None}
        return {"args": [*prefix, self.program, *map(str, args)], "env": variables, "cwd": folder}


def _expect(status, reply, args):
    __tracebackhide__ = True
    if reply.status != status:
        raise AssertionError(f"`sortie {shlex.join(map(str, args))}` should exit {status}, but gave {reply}")
