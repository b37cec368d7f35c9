"""ModelTrainer's settings. None leaves a field at its default."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sortie.inputs import ShuffleConfig as ShuffleConfig

_USUALLY_IGNORED = (".env", ".git", "__pycache__", ".DS_Store", ".cache", ".ipynb_checkpoints")


@dataclass
class SourceCode:
    source_dir: str | None = None
    requirements: str | None = None
    entry_script: str | None = None
    command: str | None = None
    ignore_patterns: Sequence[str] | None = field(default_factory=lambda: list(_USUALLY_IGNORED))


@dataclass
class InstanceGroup:
    instance_type: str
    instance_count: int
    instance_group_name: str


@dataclass
class Compute:
    instance_type: str | None = None
    instance_count: int | None = None
    volume_size_in_gb: int | None = None
    volume_kms_key_id: str | None = None
    keep_alive_period_in_seconds: int | None = None
    instance_groups: Sequence[InstanceGroup] | None = None
    training_plan_arn: str | None = None
    enable_managed_spot_training: bool | None = None


@dataclass
class Networking:
    subnets: Sequence[str] | None = None
    security_group_ids: Sequence[str] | None = None
    enable_network_isolation: bool | None = None
    enable_inter_container_traffic_encryption: bool | None = None


@dataclass
class StoppingCondition:
    max_runtime_in_seconds: int | None = None
    max_wait_time_in_seconds: int | None = None
    max_pending_time_in_seconds: int | None = None


@dataclass
class OutputDataConfig:
    s3_output_path: str | None = None
    kms_key_id: str | None = None
    compression_type: str | None = None


@dataclass
class CheckpointConfig:
    s3_uri: str | None = None
    local_path: str | None = "/opt/ml/checkpoints"


@dataclass
class TensorBoardOutputConfig:
    s3_output_path: str | None = None
    local_path: str | None = "/opt/ml/output/tensorboard"


@dataclass
class S3DataSource:
    s3_data_type: str
    s3_uri: str
    s3_data_distribution_type: str | None = None
    attribute_names: Sequence[str] | None = None
    instance_group_names: Sequence[str] | None = None
    model_access_config: Mapping[str, Any] | None = None
    hub_access_config: Mapping[str, Any] | None = None


@dataclass
class FileSystemDataSource:
    file_system_id: str
    file_system_access_mode: str
    file_system_type: str
    directory_path: str


@dataclass
class DataSource:
    s3_data_source: S3DataSource | None = None
    file_system_data_source: FileSystemDataSource | None = None


@dataclass
class InputData:
    channel_name: str
    data_source: str | S3DataSource | FileSystemDataSource
    content_type: str | None = None


@dataclass
class Channel:
    channel_name: str
    data_source: DataSource
    content_type: str | None = None
    compression_type: str | None = None
    record_wrapper_type: str | None = None
    input_mode: str | None = None
    shuffle_config: ShuffleConfig | None = None


@dataclass
class TrainingRepositoryAuthConfig:
    training_repository_credentials_provider_arn: str


@dataclass
class TrainingImageConfig:
    training_repository_access_mode: str
    training_repository_auth_config: TrainingRepositoryAuthConfig | None = None


@dataclass
class Tag:
    key: str
    value: str


@dataclass
class MetricDefinition:
    name: str
    regex: str


@dataclass
class RetryStrategy:
    maximum_retry_attempts: int


@dataclass
class InfraCheckConfig:
    enable_infra_check: bool | None = None


@dataclass
class RemoteDebugConfig:
    enable_remote_debug: bool | None = None


@dataclass
class SessionChainingConfig:
    enable_session_tag_chaining: bool | None = None
