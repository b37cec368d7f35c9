"""The SDK's channels. Each field is the key of that name under `inputs`, and None leaves it at its default."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass
class ShuffleConfig:
    seed: int


@dataclass
class TrainingInput:
    s3_data: str
    distribution: str | None = None
    compression: str | None = None
    content_type: str | None = None
    record_wrapping: str | None = None
    s3_data_type: str | None = None
    instance_groups: Sequence[str] | None = None
    input_mode: str | None = None
    attribute_names: Sequence[str] | None = None
    shuffle_config: ShuffleConfig | None = None
    hub_access_config: Mapping[str, Any] | None = None
    model_access_config: Mapping[str, Any] | None = None


@dataclass
class FileSystemInput:
    file_system_id: str
    file_system_type: str
    directory_path: str
    file_system_access_mode: str | None = None
    content_type: str | None = None
