"""Starting the ranks with torchrun."""

from __future__ import annotations

import math
import os
import shutil
import sys
from importlib.util import find_spec

from .. import RUNNER
from ..base.outcome import Unready
from ..ranks.launch import Launch, runner_command
from ..setup.job import Job
from ..setup.program import first_line_command, has_module, worker_program


def interpreter(environment: dict[str, str]) -> str:
    """The job's Python; but where only torchrun's has PyTorch, that one, so that the requirements go to it."""
    torchrun = None if find_spec("torch") else shutil.which("torchrun", path=environment.get("PATH"))
    command = first_line_command(torchrun) if torchrun else []
    if len(command) == 1 and os.path.basename(command[0]).startswith("python") and os.access(command[0], os.X_OK):
        return command[0]
    return sys.executable


def plan(job: Job, python: str, environment: dict[str, str]) -> Launch:
    cluster = job.cluster
    # With underscores, which every version takes.
    options = [
        f"--nnodes={len(cluster.team)}",
        f"--nproc_per_node={job.processes}",
        f"--node_rank={cluster.team.index(cluster.host)}",
        f"--master_addr={'127.0.0.1' if len(cluster.team) == 1 else cluster.master_addr}",
        f"--master_port={cluster.master_port}",
    ]
    if len(cluster.team) > 1 and "PET_RDZV_CONF" not in environment:  # By itself it waits for 15 minutes.
        options.append(f"--rdzv_conf=timeout={math.ceil(job.spec.rendezvous_timeout)}")
    if job.spec.launcher:
        launcher = [*job.spec.launcher, RUNNER, "--shim"]
    elif (python == sys.executable and find_spec("torch")) or has_module(python, "torch", environment):
        launcher = [python, "-m", "torch.distributed.run", *options, "--no_python", *runner_command("--shim")]
    elif shutil.which("torchrun", path=environment.get("PATH")):
        launcher = ["torchrun", *options, RUNNER, "--shim"]
        python = ""
    else:
        raise Unready(
            f"torchrun is missing: {python} has no PyTorch, and there is no torchrun on PATH",
            "Install PyTorch there, or choose an environment that has it with the job's `python` or `setup`.",
        )
    if environment.get("RUN_NEURON_PARALLEL_COMPILE") == "1":
        launcher.insert(0, "neuron_parallel_compile")
    return Launch(worker_program(job, python), environment, launcher, name="torchrun", rank_variable="RANK")
