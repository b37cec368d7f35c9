"""Starting the ranks with PyTorch/XLA's spawner, as sagemaker-training-toolkit's pytorch_xla.py does."""

from __future__ import annotations

from ..base.outcome import CannotStart
from ..ranks.launch import Launch, runner_command
from ..setup.job import Job
from ..setup.program import is_python, python_program

WORKER_PORT = 43857
MESH_PORT = 53957


def defaults(job: Job) -> dict[str, str]:
    team = job.cluster.team
    values = {
        "XRT_HOST_ORDINAL": str(team.index(job.cluster.host)),
        "XRT_SHARD_WORLD_SIZE": str(len(team)),
        "XRT_WORKERS": "|".join(f"localservice:{index};{host}:{WORKER_PORT}" for index, host in enumerate(team)),
        "GPU_NUM_DEVICES": str(job.processes),
        "OFI_NCCL_NIC_DUP_CONNS": str(job.processes),
        "NCCL_DEBUG": "info",
        "NCCL_PROTO": "simple",
        "FI_EFA_USE_DEVICE_RDMA": "1",
    }
    if len(team) > 1:
        values["XRT_MESH_SERVICE_ADDRESS"] = f"{job.cluster.master_addr}:{MESH_PORT}"
    return values


def plan(job: Job, python: str, environment: dict[str, str]) -> Launch:
    if not is_python(job):
        raise CannotStart("the xla distribution runs only a .py entry point or a module")
    # The spawner imports its script by the file's name less `.py`, which serves for a module too.
    script = job.start.get("entry_point") or job.start["module"] + ".py"
    words = ["-m", "torch_xla.distributed.xla_spawn", "--num_gpus", str(job.processes), script, *job.args]
    # The spawner passes no signal on to the ranks.
    program = python_program(job, python, words)._replace(signal_group=True)
    return Launch(program, environment, runner_command("--shim"))
