"""What starts a ModelTrainer's ranks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass
class SMP:
    """Settings of SageMaker's model parallel library."""

    hybrid_shard_degree: int | None = None
    sm_activation_offloading: bool | None = None
    activation_loading_horizon: int | None = None
    fsdp_cache_flush_warnings: bool | None = None
    allow_empty_shards: bool | None = None
    tensor_parallel_degree: int | None = None
    context_parallel_degree: int | None = None
    expert_parallel_degree: int | None = None
    random_seed: int | None = None


@dataclass
class Torchrun:
    process_count_per_node: int | None = None
    smp: SMP | None = None


@dataclass
class MPI:
    process_count_per_node: int | None = None
    mpi_additional_options: Sequence[str] | None = None
