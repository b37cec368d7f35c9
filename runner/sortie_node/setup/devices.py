"""The processors of this node."""

from __future__ import annotations

import json
import os
import subprocess
from typing import NamedTuple

from ..base import linux
from .cluster import number_in

# neuron-ls counts physical cores, which these types pair into logical ones.
LOGICAL_NEURON_CORES = {"ml.trn2.48xlarge": 64}
TOOL_TIMEOUT = 120


class Devices(NamedTuple):
    cpus: int
    gpus: int
    neurons: int


def count_devices(instance_type: str, environment: dict[str, str]) -> Devices:
    gpus = number_in("SORTIE_NUM_GPUS", 0) if os.environ.get("SORTIE_NUM_GPUS") else _gpus(environment)
    return Devices(_cpus(), gpus, LOGICAL_NEURON_CORES.get(instance_type) or _neuron_cores())


def _cpus() -> int:
    usable = linux.usable_cpus()
    allocated = min(usable, number_in("SLURM_CPUS_ON_NODE", usable))  # Not every site binds a job to its CPUs.
    return max(1, allocated // max(1, number_in("SORTIE_CPU_SHARERS", 1)))


def _gpus(environment: dict[str, str]) -> int:
    present = sum(line.startswith("GPU ") for line in _output_of("nvidia-smi", "--list-gpus").splitlines())
    visible = environment.get("CUDA_VISIBLE_DEVICES")  # nvidia-smi ignores this variable, and AMD's HIP heeds it.
    if not present:
        present = _amd_gpus(environment)
        visible = environment.get("HIP_VISIBLE_DEVICES", visible)
    return present if visible is None else min(present, _listed_in(visible))


def _amd_gpus(environment: dict[str, str]) -> int:
    if "ROCR_VISIBLE_DEVICES" in environment:
        return _listed_in(environment["ROCR_VISIBLE_DEVICES"])
    return number_in("SLURM_GPUS_ON_NODE", 0) or linux.amd_gpus()


def _listed_in(visible: str) -> int:
    """The drivers read up to the first entry that is no device, such as -1."""
    count = 0
    for entry in visible.split(","):
        if not entry.strip().isdecimal() and not entry.strip().startswith(("GPU-", "MIG-")):
            break
        count += 1
    return count


def _neuron_cores() -> int:
    try:
        return sum(device["nc_count"] for device in json.loads(_output_of("neuron-ls", "-j")))
    except (ValueError, KeyError, TypeError):
        return 0


def _output_of(*argv: str) -> str:
    try:
        return subprocess.check_output(
            argv, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=TOOL_TIMEOUT
        ).decode(errors="replace")
    except (OSError, subprocess.SubprocessError):
        return ""
