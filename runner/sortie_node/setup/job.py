"""All that is known of the job on this node once its code is in place."""

from __future__ import annotations

import os
from typing import Any, NamedTuple

from .cluster import Cluster
from .devices import Devices
from .spec import Folders, Spec


class Job(NamedTuple):
    spec: Spec
    cluster: Cluster
    folders: Folders
    devices: Devices
    start: dict[str, Any]  # as in node.json, unless the image's SAGEMAKER_PROGRAM replaces it

    @property
    def args(self) -> list[str]:
        return [self.cluster.fill(item) for item in self.spec.args]

    @property
    def working_folder(self) -> str:
        inside = self.spec.working_dir
        return os.path.join(self.folders.code, inside) if inside else self.folders.code

    @property
    def build_folder(self) -> str:
        """For this node's own copy of the code, where its packages are built."""
        return os.path.join(self.folders.scratch, "package")

    @property
    def distribution(self) -> str:
        return self.spec.distribution if self.cluster.host in self.cluster.team else "none"

    @property
    def processes(self) -> int:
        return self.spec.processes_per_host or self.devices.gpus or self.devices.neurons or 1
