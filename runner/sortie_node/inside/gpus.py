"""What this node's GPUs are doing, from nvidia-smi."""

from __future__ import annotations

import os
import subprocess
from typing import NamedTuple

from ..base.channel import ASIDE_VARIABLE

QUERY = ["nvidia-smi", "--query-gpu=index,uuid,utilization.gpu,memory.used", "--format=csv,noheader,nounits"]
TIMEOUT = 20
MEBIBYTE = 1 << 20


class Gpu(NamedTuple):
    number: int  # nvidia-smi's index
    percent: int | None  # None where the driver does not tell, as under MIG
    memory_bytes: int | None


def read_gpus(visible: str | None) -> list[Gpu]:
    """In the order of `visible`, the value of CUDA_VISIBLE_DEVICES, which nvidia-smi itself ignores."""
    try:
        listing = subprocess.check_output(
            QUERY,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={**os.environ, ASIDE_VARIABLE: "1"},
            timeout=TIMEOUT,
        )
    except (OSError, subprocess.SubprocessError):
        return []
    rows = [[field.strip() for field in line.split(",")] for line in listing.decode(errors="replace").splitlines()]
    rows = [row for row in rows if len(row) == 4 and row[0].isdecimal()]
    if visible is not None:
        names = [name.strip() for name in visible.split(",")]
        rows = [row for name in names for row in rows if name == row[0] or _is_start_of_uuid(name, row[1])]
    return [Gpu(int(number), _count(percent, 1), _count(memory, MEBIBYTE)) for number, _, percent, memory in rows]


def _is_start_of_uuid(name: str, uuid: str) -> bool:
    return name.startswith("GPU-") and uuid.startswith(name)


def _count(text: str, unit: int) -> int | None:
    return int(text) * unit if text.isdecimal() else None
