"""SageMaker's built-in rules and their actions, with the settings that smdebug_rulesconfig gives them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sortie._values import given


def _debugger_rule(name: str, collection: str = "", include: str | None = None) -> Callable[[], dict[str, Any]]:
    def configuration() -> dict[str, Any]:
        rule = {"RuleConfigurationName": name, "RuleParameters": {"rule_to_invoke": name}}
        saved = {
            "CollectionName": collection,
            "CollectionParameters": given(include_regex=include, save_interval="500"),
        }
        return given(DebugRuleConfiguration=rule, CollectionConfigurations=[saved] if collection else None)

    return configuration


all_zero = _debugger_rule("AllZero")
check_input_images = _debugger_rule("CheckInputImages", "input_image", ".*hybridsequential0_input_0")
class_imbalance = _debugger_rule("ClassImbalance")
confusion = _debugger_rule("Confusion")
dead_relu = _debugger_rule("DeadRelu", "relu_output", ".*relu_output")
exploding_tensor = _debugger_rule("ExplodingTensor")
loss_not_decreasing = _debugger_rule("LossNotDecreasing", "losses")
nlp_sequence_ratio = _debugger_rule("NLPSequenceRatio", "input_sequence", ".*embedding0_input_0")
overfit = _debugger_rule("Overfit")
overtraining = _debugger_rule("Overtraining")
poor_weight_initialization = _debugger_rule("PoorWeightInitialization", "relu_input", ".*relu_input")
saturated_activation = _debugger_rule("SaturatedActivation")
similar_across_runs = _debugger_rule("SimilarAcrossRuns")
stalled_training_rule = _debugger_rule("StalledTrainingRule")
tensor_variance = _debugger_rule("TensorVariance")
unchanged_tensor = _debugger_rule("UnchangedTensor")
vanishing_gradient = _debugger_rule("VanishingGradient", "gradients")
weight_update_ratio = _debugger_rule("WeightUpdateRatio", "weights")


@dataclass
class ProfilerRuleConfig:
    rule_name: str
    rule_parameters: dict[str, Any]


def _profiler_rule(name: str, **usual: float | None) -> Callable[..., ProfilerRuleConfig]:
    def configuration(**parameters: Any) -> ProfilerRuleConfig:
        if usual and (unknown := sorted(parameters.keys() - usual.keys())):
            raise TypeError(f"{name} takes {', '.join(usual)}, but not {', '.join(unknown)}")
        sent = {key: str(value) for key, value in (usual | parameters).items()}
        return ProfilerRuleConfig(name, sent | {"rule_to_invoke": name})

    return configuration


_SCAN = {"scan_interval_us": 60_000_000}
_PATIENT = {"patience": 1000, **_SCAN}
BatchSize = _profiler_rule(
    "BatchSize", cpu_threshold_p95=70, gpu_threshold_p95=70, gpu_memory_threshold_p95=70, window=500, **_PATIENT
)
CPUBottleneck = _profiler_rule("CPUBottleneck", threshold=50, gpu_threshold=10, cpu_threshold=90, **_PATIENT)
GPUMemoryIncrease = _profiler_rule("GPUMemoryIncrease", increase=5, window=10, **_PATIENT)
IOBottleneck = _profiler_rule("IOBottleneck", threshold=50, gpu_threshold=10, io_threshold=50, **_PATIENT)
LoadBalancing = _profiler_rule("LoadBalancing", threshold=0.5, **_PATIENT)
LowGPUUtilization = _profiler_rule("LowGPUUtilization", threshold_p95=70, threshold_p5=10, window=500, **_PATIENT)
MaxInitializationTime = _profiler_rule("MaxInitializationTime", threshold=20, **_SCAN)
OverallSystemUsage = _profiler_rule("OverallSystemUsage", **_SCAN)
ProfilerReport = _profiler_rule("ProfilerReport")
StepOutlier = _profiler_rule("StepOutlier", stddev=3, mode=None, n_outliers=10, **_SCAN)


@dataclass
class Action:
    name: str
    endpoint: str | None = None
    training_job_prefix: str | None = None


def StopTraining(training_job_prefix: str | None = None) -> Action:
    return Action("stoptraining", training_job_prefix=training_job_prefix)


def Email(email_address: str) -> Action:
    return Action("email", email_address)


def SMS(phone_number: str) -> Action:
    return Action("sms", phone_number)


def ActionList(*actions: Action) -> list[Action]:
    return list(actions)
