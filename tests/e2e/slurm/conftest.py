from contextlib import contextmanager

import pytest
from support.waiting import wait_until

# What a controller says once MinJobAge has passed, which is five minutes.
FORGETFUL = 'echo "slurm_load_jobs error: Invalid job id specified" >&2; exit 1'


class Cluster:
    """Runs jobs of one Python script on a Slurm bed."""

    def __init__(self, sortie, bed):
        self.sortie, self.bed = sortie, bed
        sortie.enter(bed)
        self.name = "bed"

    def move_to(self, name):
        """As on a login node of another cluster, with the same home folder."""
        self.name = name
        self.sortie.env["SLURM_CONF"] = str(self.bed.configs[name])

    def run(self, *command):
        return self.bed.run(*self.bed.on(self.name), *command).stdout.strip()

    @contextmanager
    def dotfiles(self, **texts):
        """Files in the home folder on the login node, such as `bashrc`."""
        files = [self.bed.write(f"home/.{name}", text) for name, text in texts.items()]
        try:
            yield
        finally:
            for file in files:
                file.unlink()

    @contextmanager
    def recording(self, tool):
        """Yields a function that gives the arguments of each call so far."""
        calls = self.bed.write(f"{tool}.calls", "", mode=0o666)
        with self.bed.wrapping(tool, f'echo "$*" >>{calls}; exec "$real" "$@"'):
            yield lambda: calls.read_text().splitlines()

    def job(self, script, slurm=None, **keys):
        self.sortie.write("train.py", f"import json, os, pathlib, signal, sys, time\n{script}")
        return self.sortie.job({"entry_point": "train.py", "backend": "slurm", "slurm": slurm or {}, **keys})

    def start(self, script, slurm=None, env=None, **keys):
        """Returns Slurm's id of the job."""
        self.sortie("run", self.job(script, slurm, **keys), "--detach", env=env, check=True)
        return self.status()["details"]["job_id"]

    def status(self):
        return self.sortie("status", "last", "--json").json

    def log(self):
        return self.sortie("logs", "last", check=True).out

    def wait_for_log(self, text, times=1):
        wait_until(lambda: self.log().count(text) >= times, f"{text!r} in the log")

    def wait_for_state(self, job, *states):
        self.bed.wait_until(lambda: self.bed.jobs(self.name)[job] in states, f"job {job} to be {states}")

    def restart_at_once(self, job):
        """Slurm holds a requeued job back for two minutes. Within the same second its credential is still revoked."""
        self.wait_for_state(job, "PENDING")
        self.run("scontrol", "update", f"JobId={job}", "StartTime=now+3")

    def forgetting(self):
        return self.bed.wrapping("squeue", FORGETFUL)


@pytest.fixture
def cluster(sortie, slurm):
    return Cluster(sortie, slurm)
