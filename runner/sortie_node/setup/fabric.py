"""Default settings for the network between the nodes."""

from __future__ import annotations

from .job import Job

# Source: sagemaker-training-toolkit 5.1.1, __init__.py.
RDMA_TYPES = ("ml.p4d.24xlarge", "ml.p4de.24xlarge", "ml.trn1.32xlarge", "ml.p6e-gb200.36xlarge")
EFA_TYPES = (
    "ml.g4dn.8xlarge",
    "ml.g4dn.12xlarge",
    "ml.g5.48xlarge",
    "ml.p3dn.24xlarge",
    "ml.p5.48xlarge",
    *RDMA_TYPES,
)
SETTINGS = (
    (EFA_TYPES, {"FI_PROVIDER": "efa", "NCCL_PROTO": "simple"}),
    (RDMA_TYPES, {"FI_EFA_USE_DEVICE_RDMA": "1", "RDMAV_FORK_SAFE": "1"}),
)


def defaults(job: Job, on_sagemaker: bool) -> dict[str, str]:
    values = {"NCCL_DEBUG": "WARN"}
    if job.cluster.interface:
        values["NCCL_SOCKET_IFNAME"] = values["GLOO_SOCKET_IFNAME"] = job.cluster.interface
    # Elsewhere this would switch off a cluster's InfiniBand.
    if on_sagemaker:
        values["NCCL_IB_DISABLE"] = "1"
    # On a cluster the plan brings these settings (src/engines/placement.cpp), and NCCL_PROTO would only slow it down.
    as_the_toolkit = on_sagemaker or job.distribution == "smddp"
    if as_the_toolkit and job.distribution != "none" and not job.cluster.on_loopback:
        for instance_types, settings in SETTINGS:
            if job.cluster.instance_type in instance_types:
                values.update(settings)
    return values
