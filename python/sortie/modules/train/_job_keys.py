"""A ModelTrainer's settings as job keys."""

from __future__ import annotations

import json
import shlex
from collections.abc import Mapping
from typing import Any

from sortie._values import given

# Each field of the trainer or of one of its configs, and the job key that means the same.
_KEYS = {
    "role": "role",
    "base_job_name": "base_job_name",
    "training_image": "image_uri",
    "training_input_mode": "input_mode",
    "environment": "environment",
    "hyperparameters": "hyperparameters",
    "source_code.source_dir": "source_dir",
    "source_code.requirements": "requirements",
    "compute.instance_type": "instance_type",
    "compute.instance_count": "instance_count",
    "compute.instance_groups": "instance_groups",
    "compute.volume_size_in_gb": "volume_size",
    "compute.volume_kms_key_id": "volume_kms_key",
    "compute.keep_alive_period_in_seconds": "keep_alive_period_in_seconds",
    "compute.training_plan_arn": "training_plan",
    "compute.enable_managed_spot_training": "use_spot_instances",
    "networking.subnets": "subnets",
    "networking.security_group_ids": "security_group_ids",
    "networking.enable_network_isolation": "enable_network_isolation",
    "networking.enable_inter_container_traffic_encryption": "encrypt_inter_container_traffic",
    "stopping_condition.max_runtime_in_seconds": "max_run",
    "stopping_condition.max_wait_time_in_seconds": "max_wait",
    "stopping_condition.max_pending_time_in_seconds": "max_pending",
    "output_data_config.s3_output_path": "output_path",
    "output_data_config.kms_key_id": "output_kms_key",
    "checkpoint_config.s3_uri": "checkpoint_s3_uri",
    "checkpoint_config.local_path": "checkpoint_local_path",
    "training_image_config.training_repository_access_mode": "training_repository_access_mode",
    "training_image_config.training_repository_auth_config.training_repository_credentials_provider_arn": (
        "training_repository_credentials_provider_arn"
    ),
}
_CHANNEL_KEYS = {
    "content_type": "content_type",
    "compression_type": "compression",
    "record_wrapper_type": "record_wrapping",
    "input_mode": "input_mode",
    "shuffle_config": "shuffle_config",
}
_SOURCE_KEYS = {
    "s3_uri": "s3_data",
    "s3_data_distribution_type": "distribution",
    "instance_group_names": "instance_groups",
}


def of_settings(trainer: Mapping[str, Any]) -> dict[str, Any]:
    """`trainer` holds the fields as plain values."""
    keys = given(**{key: _at(trainer, path) for path, key in _KEYS.items()})
    keys = {name: value for name, value in keys.items() if value != {}}
    if _at(trainer, "output_data_config.compression_type") == "NONE":
        keys["disable_output_compression"] = True
    if tags := trainer.get("tags"):
        keys["tags"] = {tag.get("key", tag.get("Key")): tag.get("value", tag.get("Value")) for tag in tags}
    if "source_dir" in keys:
        keys |= given(use_gitignore=False, ignore_patterns=_at(trainer, "source_code.ignore_patterns") or None)
    if command := _at(trainer, "source_code.command"):
        return keys | {"command": ["bash", "-c", command]}  # As in the SDK, it starts its own ranks.
    return keys | given(entry_point=_at(trainer, "source_code.entry_script"))


def without_code(keys: Mapping[str, Any]) -> dict[str, Any]:
    """The image starts its own program, and reads the hyperparameters as the SDK spells them."""
    texts = {
        name: each if isinstance(each, str) else json.dumps(each)
        for name, each in keys.get("hyperparameters", {}).items()
    }
    return given(runner="auto", hyperparameters=texts or None)


def of_launcher(launcher: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    own: dict[str, Any] = {"enabled": True}
    distribution: dict[str, Any] = {launcher: own}
    if options := settings.get("mpi_additional_options"):
        own["custom_mpi_options"] = shlex.join(options)
    if "smp" in settings:
        distribution["smdistributed"] = {"modelparallel": {"enabled": True, "parameters": settings["smp"]}}
    return given(distribution=distribution, processes_per_host=settings.get("process_count_per_node") or None)


def sources() -> dict[str, str]:
    """The trainer's field from which each job key comes."""
    further = {"entry_point": "source_code", "command": "source_code", "distribution": "distributed", "tags": "tags"}
    return {key: path.partition(".")[0] for path, key in _KEYS.items()} | further


def of_channels(channels: list[dict[str, Any]]) -> dict[str, Any]:
    return {channel["channel_name"]: _of_channel(channel) for channel in channels}


def _of_channel(channel: Mapping[str, Any]) -> dict[str, Any]:
    source = channel["data_source"]
    if isinstance(source, str):
        source = {"s3_uri": source}
    source = source.get("s3_data_source") or source.get("file_system_data_source") or source
    own = given(**{key: channel.get(name) for name, key in _CHANNEL_KEYS.items()})
    return {_SOURCE_KEYS.get(name, name): value for name, value in source.items()} | own


def _at(value: Any, path: str) -> Any:
    for step in path.split("."):
        value = (value or {}).get(step)
    return value
