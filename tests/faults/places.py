"""A back end for one launch, and what its engine knows, asked without Sortie. Only local jobs ever run or end."""

import re
import uuid
from pathlib import Path

from beds.aws.server import Aws
from support.training_jobs import JOB


class Place:
    """`keys` send a job there. Every job's name starts with `prefix`."""

    bed = None  # the fixture that it needs
    tools = ()  # those whose calls are steps

    def __init__(self, sortie, bed):
        self.prefix = "f" + uuid.uuid4().hex[:10]
        self.sortie, self.engine = sortie, bed
        if bed:
            sortie.enter(bed)

    def jobs(self):
        """The name of each job that the engine has been given, as often as it has."""
        raise NotImplementedError

    def leftovers(self):
        """What should not outlast `stop` and `clean`."""
        return []

    def close(self):
        pass


class Local(Place):
    @property
    def keys(self):
        note_start = ["sh", "-c", 'echo "$0" >>"$1"', "${job_name}", self.sortie.project / "starts"]
        return {"backend": "local", "entry_point": None, "command": note_start}

    def jobs(self):
        starts = self.sortie.project / "starts"
        return starts.read_text().split() if starts.exists() else []


class SageMaker(Place):
    keys = JOB | {"runner": "sortie"}

    def __init__(self, sortie, bed):
        self.aws = Aws()
        self.aws.sagemaker.script = ["Training"]
        super().__init__(sortie, self.aws)

    def jobs(self):
        return list(self.aws.sagemaker.jobs)

    def leftovers(self):
        live = [name for name, job in self.aws.sagemaker.jobs.items() if not job.ended]
        return live + list(self.aws.secrets_manager.secrets) + self.aws.invalid

    def close(self):
        self.aws.close()


class Batch(SageMaker):
    keys = SageMaker.keys | {"queue": {"name": "training"}}

    def __init__(self, sortie, bed):
        super().__init__(sortie, bed)
        self.aws.batch.add_queue("training")

    def jobs(self):
        return [job.name for job in self.aws.batch.jobs.values()]


class Slurm(Place):
    bed = "slurm"
    tools = ("sbatch", "squeue", "mkdir", "tar", "mv", "ln")

    @property
    def keys(self):
        return {"backend": "slurm", "slurm": {"sbatch": {"hold": True}}}

    def jobs(self, states="all"):
        listed = self.engine.run("squeue", "--noheader", "--array", f"--states={states}", "--format=%j %Z/%K").stdout
        rows = [row.split() for row in listed.splitlines() if row.startswith(self.prefix)]
        # A task has its array's name. Its own is in the script that its number leads to.
        scripts = [(name, Path(task, "launch/job.sh")) for name, task in rows]
        return [re.search("--job-name=(.*)", own.read_text())[1] if own.exists() else name for name, own in scripts]

    def leftovers(self):
        return self.jobs("pending,running")


class SlurmThroughSsh(Slurm):
    tools = ("ssh",)

    @property
    def keys(self):
        return {"backend": "slurm", "slurm": super().keys["slurm"] | {"host": self.engine.ssh_host}}


class Kubernetes(Place):
    bed = "kubernetes_api"
    tools = ("kubectl",)

    @property
    def keys(self):
        return {"backend": "kubernetes", "image_uri": self.engine.base_image, "inputs": None}

    def jobs(self, kinds="jobs"):
        names = [row.partition("/")[2] for row in self.engine("get", kinds, "--output=name").split()]
        return [name for name in names if name.startswith(self.prefix)]

    def leftovers(self):
        return self.jobs("jobs,configmaps,secrets,services")
