"""What a script finds in a SageMaker training container: the SM_* variables and the files under input/config."""

from __future__ import annotations

import json
import os
from typing import Any

from ..base.files import write_text
from .job import Job

FRAMEWORK_MODULE = "sagemaker_pytorch_container.training:main"

# Fields of SM_TRAINING_ENV that are also a variable of the same name.
MIRRORED = (
    "current_host",
    "current_instance_group",
    "current_instance_group_hosts",
    "current_instance_type",
    "distribution_instance_groups",
    "framework_module",
    "hosts",
    "input_config_dir",
    "input_data_config",
    "input_dir",
    "instance_groups",
    "instance_groups_dict",
    "is_hetero",
    "log_level",
    "model_dir",
    "module_dir",
    "module_name",
    "network_interface_name",
    "num_cpus",
    "num_gpus",
    "num_neurons",
    "output_data_dir",
    "output_dir",
    "output_intermediate_dir",
    "resource_config",
    "user_entry_point",
)


def write_config_files(job: Job) -> None:
    """Leaves alone what the service provided. Elsewhere they are written anew: a requeued job has other hosts."""
    files = {
        "hyperparameters.json": {key: json.dumps(value) for key, value in job.spec.hyperparameters.items()},
        "inputdataconfig.json": _input_data_config(job),
        "resourceconfig.json": job.cluster.resources,
    }
    on_sagemaker = not os.environ.get("SORTIE_HOSTS")
    for name, content in files.items():
        path = os.path.join(job.folders.config, name)
        if not (on_sagemaker and os.path.exists(path)):
            write_text(path, json.dumps(content))


def variables(job: Job) -> dict[str, str]:
    spec, cluster = job.spec, job.cluster
    training = _training_env(job)
    values = {
        **{f"SM_{field.upper()}": training[field] for field in MIRRORED},
        **_family("SM_HP_", spec.hyperparameters),
        **_family("SM_CHANNEL_", training["channel_input_dirs"]),
        "SM_TRAINING_ENV": training,
        "SM_CHANNELS": sorted(spec.channels),
        "SM_HPS": spec.hyperparameters,
        "SM_USER_ARGS": job.args,
        "SM_FRAMEWORK_PARAMS": spec.framework_parameters,
        "SM_CHECKPOINT_DIR": job.folders.checkpoints,
        "SAGEMAKER_JOB_NAME": training["job_name"],
        "TRAINING_JOB_NAME": training["job_name"],
        "CURRENT_HOST": cluster.host,
        # From the SDK's ModelTrainer.
        "SM_MASTER_ADDR": cluster.master_addr,
        "SM_MASTER_PORT": cluster.master_port,
        "SM_HOST_COUNT": len(cluster.hosts),
        "SM_CURRENT_HOST_RANK": cluster.rank,
        "SM_INPUT_DATA_DIR": os.path.join(job.folders.input, "data"),
        "SM_OUTPUT_FAILURE": os.path.join(job.folders.output, "failure"),
        "SM_SOURCE_DIR": job.folders.code,
        "SM_ENTRY_SCRIPT": training["user_entry_point"],
    }
    if training["topology"]:
        values["SM_TOPOLOGY"] = training["topology"]
    if spec.code_channel:
        values["SM_CHANNEL_CODE"] = job.folders.code
    if spec.region:
        values["SAGEMAKER_REGION"] = spec.region
    return {name: _as_text(value) for name, value in values.items()}


def _family(prefix: str, values: dict[str, Any]) -> dict[str, Any]:
    """Each name as the toolkit spells it, and with `_` for `-` and `.`, which is all that a shell lets through."""
    exact = {prefix + key.upper(): value for key, value in values.items()}
    return {**{name.replace("-", "_").replace(".", "_"): value for name, value in exact.items()}, **exact}


def _as_text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True, separators=(",", ":"))


def _input_data_config(job: Job) -> dict[str, Any]:
    return {name: channel.get("config") or {} for name, channel in job.spec.channels.items()}


def _training_env(job: Job) -> dict[str, Any]:
    spec, cluster, folders = job.spec, job.cluster, job.folders
    groups = {group["instance_group_name"]: group for group in cluster.resources["instance_groups"]}
    group = cluster.resources["current_group_name"]
    distributed = spec.distribution != "none"
    entry_point = job.start.get("entry_point")
    module = entry_point[:-3] if entry_point and entry_point.endswith(".py") else entry_point
    # A queue or a tuner gives the job another name than the one it was submitted under.
    given_name = None if os.environ.get("SORTIE_HOSTS") else os.environ.get("TRAINING_JOB_NAME")
    return {
        "additional_framework_parameters": spec.framework_parameters,
        "channel_input_dirs": {name: spec.path(each["path"], cluster.host) for name, each in spec.channels.items()},
        "current_host": cluster.host,
        "current_instance_group": group,
        "current_instance_group_hosts": groups.get(group, {}).get("hosts", []),
        "current_instance_type": cluster.instance_type,
        "distribution_hosts": cluster.team if distributed else [],
        "distribution_instance_groups": (spec.distribution_groups or list(groups)) if distributed else [],
        "framework_module": os.environ.get("SAGEMAKER_TRAINING_MODULE", FRAMEWORK_MODULE),
        "hosts": cluster.hosts,
        "hyperparameters": spec.hyperparameters,
        "input_config_dir": folders.config,
        "input_data_config": _input_data_config(job),
        "input_dir": folders.input,
        "instance_groups": list(groups),
        "instance_groups_dict": groups,
        "is_hetero": len(groups) > 1,
        "is_master": cluster.host == cluster.team[0],
        "is_modelparallel_enabled": "mp_parameters" in spec.hyperparameters or None,
        "is_smddpmprun_installed": _on_path("smddpmprun"),
        "is_smddprun_installed": _on_path("smddprun"),
        "job_name": given_name or spec.job_name,
        "log_level": spec.log_level,
        "master_hostname": cluster.team[0],
        "model_dir": folders.model,
        "module_dir": spec.module_dir or folders.code,
        "module_name": job.start.get("module", module),
        "network_interface_name": cluster.resources["network_interface_name"],
        "num_cpus": job.devices.cpus,
        "num_gpus": job.devices.gpus,
        "num_neurons": job.devices.neurons,
        "output_data_dir": folders.output_data,
        "output_dir": folders.output,
        "output_intermediate_dir": folders.intermediate,
        "resource_config": cluster.resources,
        "topology": cluster.resources.get("topology"),
        "user_entry_point": entry_point,
    }


def _on_path(program: str) -> bool:
    return any(os.access(os.path.join(folder, program), os.X_OK) for folder in os.get_exec_path())
