"""Settings for the network between the nodes."""

from __future__ import annotations

import socket

from ..base import linux
from .cluster import Cluster, addresses_of
from .job import Job

PROXIES = ("http_proxy", "https_proxy", "all_proxy", "grpc_proxy")
ANY_OTHER_NETWORK = "192.0.2.1"  # reserved for examples (RFC 5737); only its route is looked up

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
    elif interface := _interface_to_others(job.cluster):
        # Gloo would offer the address of this node's name, which Debian's /etc/hosts gives as 127.0.1.1.
        values["GLOO_SOCKET_IFNAME"] = interface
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


def _interface_to_others(cluster: Cluster) -> str | None:
    if len(cluster.hosts) == 1 or cluster.on_loopback:
        return None
    other = cluster.team[-1] if cluster.host == cluster.team[0] else cluster.master_addr
    addresses = sorted(addresses_of(other), key=lambda address: ":" in address)
    # Slurm's name for a node need not resolve. The default route is then a better guess than loopback.
    if not addresses and all(each.startswith("127.") for each in addresses_of(socket.gethostname())):
        addresses = [ANY_OTHER_NETWORK]
    return next((each for each in map(linux.interface_towards, addresses) if each not in (None, "lo")), None)


def proxy_exceptions(cluster: Cluster, environment: dict[str, str]) -> dict[str, str]:
    """Where a proxy is set, the nodes join the user's exceptions, in both spellings: programs differ in which wins."""
    if not any(environment.get(name) or environment.get(name.upper()) for name in PROXIES):
        return {}
    names = [cluster.master_addr, *cluster.hosts]
    addresses = [] if cluster.on_loopback else [address for name in names for address in addresses_of(name)]
    nodes = [*names, socket.gethostname(), *addresses, "localhost", "127.0.0.1"]
    values = {}
    for name in ("no_proxy", "NO_PROXY"):
        own = environment.get(name) or environment.get(name.swapcase(), "")
        # A star means all hosts only when it stands alone.
        values[name] = own if own.strip() == "*" else ",".join(filter(None, dict.fromkeys([*own.split(","), *nodes])))
    return values
