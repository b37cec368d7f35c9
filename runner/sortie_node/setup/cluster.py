"""This node's name and rank, and the job's other nodes."""

from __future__ import annotations

import json
import os
import re
import socket
import time
from typing import Any, Mapping, NamedTuple

from ..base.outcome import Unready, say
from .spec import Spec

DEFAULT_PORT = 7777
ONLY_GROUP = "homogeneousCluster"


class Cluster(NamedTuple):
    host: str
    hosts: list[str]
    team: list[str]  # the hosts that run the distribution together; the first one leads
    master_addr: str
    master_port: int
    interface: str | None
    resources: dict[str, Any]  # resourceconfig.json

    @property
    def rank(self) -> int:
        return self.hosts.index(self.host)

    @property
    def instance_type(self) -> str:
        return str(self.resources["current_instance_type"])

    @property
    def on_loopback(self) -> bool:
        return self.master_addr in ("localhost", "::1") or self.master_addr.startswith("127.")

    def fill(self, item: str | list[Any]) -> str:
        """Joins an item of node.json that is made of texts and facts about the node."""
        if isinstance(item, str):
            return item
        facts = {
            "rank": self.rank,
            "count": len(self.hosts),
            "master_addr": self.master_addr,
            "master_port": self.master_port,
        }
        return "".join(piece if isinstance(piece, str) else str(facts[piece["node"]]) for piece in item)


def job_variables(spec: Spec, cluster: Cluster, known: Mapping[str, str] = os.environ) -> dict[str, str]:
    """A variable that a value names is the job's own, or else one of `known`."""
    values: dict[str, str] = {}
    for name, value in sorted(spec.environment.items(), key=lambda each: bool(variables_in(each[1]))):
        values[name] = cluster.fill(_with_variables(value, {**known, **values}) if variables_in(value) else value)
    return values


def variables_in(value: str | list[Any]) -> list[dict[str, str]]:
    return [] if isinstance(value, str) else [each for each in value if isinstance(each, dict) and "variable" in each]


def _with_variables(pieces: list[Any], known: Mapping[str, str]) -> list[Any]:
    filled = list(pieces)
    for index, piece in enumerate(pieces):
        if piece not in variables_in(pieces):
            continue
        filled[index] = known.get(piece["variable"]) or piece["otherwise"]
        if filled[index]:
            continue
        # An empty entry in a list of folders would mean the working folder.
        if index > 0 and str(filled[index - 1]).endswith(":"):
            filled[index - 1] = filled[index - 1][:-1]
        elif filled[index + 1 :] and str(filled[index + 1]).startswith(":"):
            filled[index + 1] = filled[index + 1][1:]
    return filled


def locate(spec: Spec) -> Cluster:
    resources = _from_variables() if os.environ.get("SORTIE_HOSTS") else _from_service(spec)
    hosts = resources["hosts"]
    resources.setdefault("current_instance_type", spec.instance_type)
    resources.setdefault("current_group_name", ONLY_GROUP)
    only_group = {"instance_group_name": ONLY_GROUP, "instance_type": spec.instance_type, "hosts": hosts}
    groups = resources.setdefault("instance_groups", [only_group])
    chosen = {host for g in groups if g["instance_group_name"] in spec.distribution_groups for host in g["hosts"]}
    team = [host for host in hosts if host in chosen] or hosts
    interface = os.environ.get("SORTIE_NETWORK_INTERFACE") or resources.get("network_interface_name")
    resources["network_interface_name"] = interface or "eth0"
    return Cluster(
        host=resources["current_host"],
        hosts=hosts,
        team=team,
        master_addr=os.environ.get("SORTIE_MASTER_ADDR") or team[0],
        master_port=number_in("SORTIE_MASTER_PORT", DEFAULT_PORT),
        interface=interface,
        resources=resources,
    )


def number_in(variable: str, default: int) -> int:
    text = os.environ.get(variable) or str(default)
    if not text.isdecimal():
        raise Unready(f"{variable} is not a whole number")
    return int(text)


def _from_variables() -> dict[str, Any]:
    hosts = [host for item in re.findall(r"(?:\[[^]]*]|[^,])+", os.environ["SORTIE_HOSTS"]) for host in _expand(item)]
    if len(hosts) > 1 and not os.environ.get("SORTIE_NODE_RANK"):
        raise Unready("SORTIE_HOSTS names several nodes, but SORTIE_NODE_RANK is not set")
    rank = number_in("SORTIE_NODE_RANK", 0)
    if rank >= len(hosts):
        raise Unready(f"SORTIE_NODE_RANK is past the {len(hosts)} nodes of SORTIE_HOSTS")
    return {"current_host": hosts[rank], "hosts": hosts}


def _expand(item: str) -> list[str]:
    """Slurm's short form: gpu[08-10,12] is gpu08, gpu09, gpu10 and gpu12."""
    found = re.fullmatch(r"(.*?)\[([\d,-]+)](.*)", item)
    if not found:
        return [item]
    prefix, ranges, rest = found.groups()
    hosts = []
    for span in ranges.split(","):
        first, _, last = span.partition("-")
        for number in range(int(first), int(last or first) + 1):
            hosts += [prefix + str(number).zfill(len(first)) + end for end in _expand(rest)]
    return hosts


def _from_service(spec: Spec) -> dict[str, Any]:
    path = os.path.join(spec.folders("").config, "resourceconfig.json")
    try:
        with open(path, encoding="utf-8") as file:
            resources: dict[str, Any] = json.load(file)
        resources["hosts"].sort(key=_natural_order)
        resources["hosts"].index(resources["current_host"])
    except FileNotFoundError:
        raise Unready(f"cannot tell which node this is: SORTIE_HOSTS is not set, and there is no {path}") from None
    except (ValueError, KeyError) as error:
        raise Unready(f"{path} does not list this node among its hosts") from error
    return resources


def _natural_order(host: str) -> list[Any]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", host))]


def wait_for_master(cluster: Cluster, timeout: float) -> None:
    """On SageMaker and Kubernetes a node's name resolves only some time after it starts."""
    if cluster.on_loopback:
        return
    started = time.monotonic()
    announced = False
    while not addresses_of(cluster.master_addr):
        waited = time.monotonic() - started
        if waited >= timeout:
            raise Unready(
                f"the name of the first node, {cluster.master_addr}, did not resolve within {timeout:g} s",
                "Check that it has started, and that the nodes share a network and its name service.",
            )
        if not announced:
            say(f"waiting up to {timeout:g} s for the name {cluster.master_addr} to resolve")
            announced = True
        time.sleep(min(0.1 + waited / 10, 2))


def addresses_of(name: str) -> list[str]:
    try:
        return [str(each[4][0]) for each in socket.getaddrinfo(name.encode(), None, type=socket.SOCK_STREAM)]
    except OSError:
        return []
