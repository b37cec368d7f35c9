"""The SDK's Debugger and Profiler settings. Each field is the job key of that name, and None its default."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sortie._values import given
from sortie.debugger import rule_configs

__all__ = [
    "CollectionConfig",
    "DataloaderProfilingConfig",
    "DebuggerHookConfig",
    "DetailedProfilingConfig",
    "FrameworkProfile",
    "HorovodProfilingConfig",
    "Profiler",
    "ProfilerConfig",
    "ProfilerRule",
    "PythonProfilingConfig",
    "Rule",
    "SMDataParallelProfilingConfig",
    "TensorBoardOutputConfig",
    "rule_configs",
]


@dataclass
class CollectionConfig:
    name: str
    parameters: Mapping[str, str] | None = None


@dataclass
class DebuggerHookConfig:
    s3_output_path: str | None = None
    container_local_output_path: str | None = None
    hook_parameters: Mapping[str, str] | None = None
    collection_configs: Sequence[CollectionConfig] | None = None


@dataclass
class TensorBoardOutputConfig:
    s3_output_path: str
    container_local_output_path: str | None = None


@dataclass
class _Range:
    start_step: int | None = None
    num_steps: int | None = None
    start_unix_time: int | None = None
    duration: float | None = None


DetailedProfilingConfig = HorovodProfilingConfig = SMDataParallelProfilingConfig = _Range


@dataclass
class DataloaderProfilingConfig(_Range):
    metrics_regex: str | None = None


@dataclass
class PythonProfilingConfig(_Range):
    python_profiler: str | None = None
    cprofile_timer: str | None = None


@dataclass
class FrameworkProfile:
    local_path: str | None = None
    file_max_size: int | None = None
    file_close_interval: float | None = None
    file_open_fail_threshold: int | None = None
    detailed_profiling_config: _Range | None = None
    dataloader_profiling_config: DataloaderProfilingConfig | None = None
    python_profiling_config: PythonProfilingConfig | None = None
    horovod_profiling_config: _Range | None = None
    smdataparallel_profiling_config: _Range | None = None
    start_step: int | None = None
    num_steps: int | None = None
    start_unix_time: int | None = None
    duration: float | None = None


@dataclass
class Profiler:
    cpu_profiling_duration: int | str | None = None
    file_rotation_interval: int | str | None = None


@dataclass
class ProfilerConfig:
    s3_output_path: str | None = None
    system_monitor_interval_millis: int | None = None
    framework_profile_params: FrameworkProfile | None = None
    profile_params: Profiler | None = None
    disable_profiler: bool | None = None


@dataclass
class _RuleBase:
    name: str
    image_uri: str | None = None
    instance_type: str | None = None
    container_local_output_path: str | None = None
    s3_output_path: str | None = None
    volume_size_in_gb: int | None = None
    rule_parameters: Mapping[str, Any] | None = None


def _with_parameters(settings: dict[str, Any], usual: Mapping[str, Any]) -> dict[str, Any]:
    """Moves the arguments that the SDK sends as parameters of the rule into `rule_parameters`."""
    trials = settings.pop("other_trials_s3_input_paths", None) or ()
    parameters = {f"other_trial_{index}": path for index, path in enumerate(trials)}
    parameters |= given(source_s3_uri=settings.pop("source", None), rule_to_invoke=settings.pop("rule_to_invoke", None))
    return settings | {"rule_parameters": {**parameters, **usual, **(settings.get("rule_parameters") or {})}}


@dataclass
class Rule(_RuleBase):
    collections_to_save: Sequence[CollectionConfig] | None = None
    actions: rule_configs.Action | Sequence[rule_configs.Action] | None = None

    def __post_init__(self) -> None:
        if isinstance(self.actions, rule_configs.Action):
            self.actions = [self.actions]

    @classmethod
    def sagemaker(cls, base_config: Mapping[str, Any], name: str | None = None, **settings: Any) -> Rule:
        """One of `rule_configs`."""
        base = base_config["DebugRuleConfiguration"]
        settings["collections_to_save"] = settings.get("collections_to_save") or [
            CollectionConfig(each["CollectionName"], each.get("CollectionParameters"))
            for each in base_config.get("CollectionConfigurations", ())
        ]
        return cls(name or base["RuleConfigurationName"], **_with_parameters(settings, base["RuleParameters"]))

    @classmethod
    def custom(cls, name: str, image_uri: str, instance_type: str, volume_size_in_gb: int, **settings: Any) -> Rule:
        settings = _with_parameters(settings, {})
        return cls(name, image_uri, instance_type, volume_size_in_gb=volume_size_in_gb, **settings)


@dataclass
class ProfilerRule(_RuleBase):
    kind: str = field(default="profiler", init=False)

    @classmethod
    def sagemaker(
        cls, base_config: rule_configs.ProfilerRuleConfig, name: str | None = None, **settings: Any
    ) -> ProfilerRule:
        """One of `rule_configs`."""
        return cls(name or base_config.rule_name, rule_parameters=base_config.rule_parameters, **settings)

    @classmethod
    def custom(
        cls, name: str, image_uri: str, instance_type: str, volume_size_in_gb: int, **settings: Any
    ) -> ProfilerRule:
        settings = _with_parameters(settings, {})
        return cls(name, image_uri, instance_type, volume_size_in_gb=volume_size_in_gb, **settings)
