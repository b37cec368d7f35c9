import pytest
from support.waiting import wait_until

# What a controller says once MinJobAge has passed, which is five minutes.
FORGETFUL = 'echo "slurm_load_jobs error: Invalid job id specified" >&2; exit 1'


class Cluster:
    """Runs jobs of one Python script on a Slurm bed."""

    def __init__(self, sortie, bed):
        self.sortie, self.bed = sortie, bed
        sortie.enter(bed)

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
        self.bed.wait_until(lambda: self.bed.jobs()[job] in states, f"job {job} to be {states}")

    def restart_at_once(self, job):
        """Slurm holds a requeued job back for two minutes. Within the same second its credential is still revoked."""
        self.wait_for_state(job, "PENDING")
        self.bed.run("scontrol", "update", f"JobId={job}", "StartTime=now+3")

    def forgetting(self):
        return self.bed.wrapping("squeue", FORGETFUL)


@pytest.fixture
def cluster(sortie, slurm):
    return Cluster(sortie, slurm)


@pytest.fixture
def accounted_cluster(sortie, slurm_accounting):
    return Cluster(sortie, slurm_accounting)
