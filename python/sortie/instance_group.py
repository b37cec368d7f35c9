"""Nodes of several types in one job."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass
class InstanceGroup:
    instance_group_name: str | None = None
    instance_type: str | None = None
    instance_count: int | None = None
