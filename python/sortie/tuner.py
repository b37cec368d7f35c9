"""SageMaker's hyperparameter tuning. The service starts the training jobs, from the estimator's own request."""

from __future__ import annotations

import copy
import dataclasses
import enum
import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sortie import _launch
from sortie._service_job import ServiceJob
from sortie._shapes import Tags, tag_list
from sortie._values import given
from sortie.analytics import HyperparameterTuningJobAnalytics
from sortie.estimator import Estimator, EstimatorBase, Framework
from sortie.exceptions import Finding, InvalidJob, Refused, SortieError, error_of, refuse_options
from sortie.huggingface import HuggingFace
from sortie.parameter import CategoricalParameter, ContinuousParameter, IntegerParameter, ParameterRange
from sortie.pytorch import PyTorch
from sortie.session import Session
from sortie.utils import base_from_name, base_name_from_image, name_from_base

__all__ = [
    "CategoricalParameter",
    "ContinuousParameter",
    "HyperbandStrategyConfig",
    "HyperparameterTuner",
    "InstanceConfig",
    "IntegerParameter",
    "ParameterRange",
    "StrategyConfig",
    "TuningJobCompletionCriteriaConfig",
    "WarmStartConfig",
    "WarmStartTypes",
]

_KIND = "HyperParameterTuningJob"
_LONGEST_NAME = 32
# The parts of CreateTrainingJob that a tuning job's definition has under the same names.
_SHARED_FIELDS = (
    "CheckpointConfig",
    "EnableInterContainerTrafficEncryption",
    "EnableManagedSpotTraining",
    "EnableNetworkIsolation",
    "Environment",
    "InputDataConfig",
    "OutputDataConfig",
    "RetryStrategy",
    "RoleArn",
    "StoppingCondition",
    "VpcConfig",
)


class WarmStartTypes(enum.Enum):
    IDENTICAL_DATA_AND_ALGORITHM = "IdenticalDataAndAlgorithm"
    TRANSFER_LEARNING = "TransferLearning"


@dataclass
class WarmStartConfig:
    warm_start_type: WarmStartTypes
    parents: Collection[str]

    def to_input_req(self) -> dict[str, Any]:
        parents = [{f"{_KIND}Name": name} for name in sorted(self.parents)]
        return {"WarmStartType": self.warm_start_type.value, f"Parent{_KIND}s": parents}


@dataclass
class HyperbandStrategyConfig:
    max_resource: int
    min_resource: int

    def to_input_req(self) -> dict[str, Any]:
        return {"MinResource": self.min_resource, "MaxResource": self.max_resource}


@dataclass
class StrategyConfig:
    hyperband_strategy_config: HyperbandStrategyConfig

    def to_input_req(self) -> dict[str, Any]:
        return {"HyperbandStrategyConfig": self.hyperband_strategy_config.to_input_req()}


@dataclass
class InstanceConfig:
    instance_count: int | None = None
    instance_type: str | None = None
    volume_size: int = 30

    def to_input_req(self) -> dict[str, Any]:
        return given(
            InstanceCount=self.instance_count, InstanceType=self.instance_type, VolumeSizeInGB=self.volume_size
        )


@dataclass
class TuningJobCompletionCriteriaConfig:
    max_number_of_training_jobs_not_improving: int | None = None
    complete_on_convergence: bool | None = None
    target_objective_metric_value: float | None = None

    def to_input_req(self) -> dict[str, Any]:
        convergence = {True: "Enabled", False: "Disabled", None: None}[self.complete_on_convergence]
        patience = given(MaxNumberOfTrainingJobsNotImproving=self.max_number_of_training_jobs_not_improving)
        return given(
            BestObjectiveNotImproving=patience or None,
            ConvergenceDetected=given(CompleteOnConvergence=convergence) or None,
            TargetObjectiveMetricValue=self.target_objective_metric_value,
        )


@dataclass(eq=False)
class HyperparameterTuner:
    estimator: EstimatorBase
    objective_metric_name: str
    hyperparameter_ranges: dataclasses.InitVar[Mapping[str, ParameterRange] | None]
    metric_definitions: Sequence[Mapping[str, str]] | None = None
    strategy: str = "Bayesian"
    objective_type: str = "Maximize"
    max_jobs: int | None = None
    max_parallel_jobs: int = 1
    max_runtime_in_seconds: int | None = None
    tags: Tags = None
    base_tuning_job_name: str | None = None
    warm_start_config: WarmStartConfig | None = None
    strategy_config: StrategyConfig | None = None
    completion_criteria_config: TuningJobCompletionCriteriaConfig | None = None
    early_stopping_type: str = "Off"
    estimator_name: str | None = None
    random_seed: int | None = None
    autotune: bool = False
    hyperparameters_to_keep_static: Sequence[str] | None = None

    create = Refused("a tuner of several estimators")

    def __post_init__(self, hyperparameter_ranges: Mapping[str, ParameterRange] | None) -> None:
        refuse_options("HyperparameterTuner", estimator_name=self.estimator_name)
        if not hyperparameter_ranges and not self.autotune:
            raise ValueError("a tuner needs hyperparameter_ranges, or autotune=True")
        if self.hyperparameters_to_keep_static is not None and not self.autotune:
            raise ValueError("hyperparameters_to_keep_static needs autotune=True")
        if self.max_jobs is None and self.strategy != "Grid":
            self.max_jobs = 1
        self._hyperparameter_ranges = hyperparameter_ranges or {}
        self.instance_configs: Sequence[InstanceConfig] | None = None
        self.latest_tuning_job: ServiceJob | None = None

    @property
    def sagemaker_session(self) -> Session:
        return self.estimator.sagemaker_session

    def override_resource_config(self, instance_configs: Sequence[InstanceConfig]) -> None:
        self.instance_configs = instance_configs

    def fit(
        self,
        inputs: Any = None,
        job_name: str | None = None,
        include_cls_metadata: bool = False,
        estimator_kwargs: None = None,
        wait: bool = True,
        **of_built_in_algorithms: Any,
    ) -> None:
        _launch.redirection.require_aws("a tuning job")
        if job_name:
            self._require_free(job_name)
        job = _launch.question(self.estimator.job_keys(inputs=inputs, job_name=job_name), self.estimator._places)
        staged = self.sagemaker_session.ask("stage", **job, jobs=self._most_jobs())
        training = staged["request"]
        base = self.base_tuning_job_name or base_name_from_image(training["AlgorithmSpecification"]["TrainingImage"])
        name = job_name or name_from_base(base, _LONGEST_NAME, short=True)
        session = self.sagemaker_session.at(staged["place"])
        session.create(_KIND, self._request(name, training, include_cls_metadata))
        self.latest_tuning_job = ServiceJob(session, _KIND, name)
        print(f"sortie: the tuning job is {name}")
        if wait:
            self.wait()

    @classmethod
    def attach(
        cls,
        tuning_job_name: str,
        sagemaker_session: Session | None = None,
        job_details: Mapping[str, Any] | None = None,
        estimator_cls: str | None = None,
    ) -> HyperparameterTuner:
        """For the job's results. To tune again, give it an estimator of your own."""
        job = ServiceJob(sagemaker_session or Session(), _KIND, tuning_job_name)
        details = job_details or job.describe()
        refuse_options("attach", several_estimators="TrainingJobDefinition" not in details)
        config, definition = details[f"{_KIND}Config"], details["TrainingJobDefinition"]
        named = estimator_cls or definition["StaticHyperParameters"].get("sagemaker_estimator_class_name", "")
        kind = {"PyTorch": PyTorch, "HuggingFace": HuggingFace}.get(named.strip('"').rpartition(".")[2], Estimator)
        tuner = cls(
            kind(sagemaker_session=job.sagemaker_session),
            config[f"{_KIND}Objective"]["MetricName"],
            _ranges_in(config["ParameterRanges"]),
            definition["AlgorithmSpecification"].get("MetricDefinitions"),
            config["Strategy"],
            config[f"{_KIND}Objective"]["Type"],
            config["ResourceLimits"].get("MaxNumberOfTrainingJobs"),
            config["ResourceLimits"]["MaxParallelTrainingJobs"],
            config["ResourceLimits"].get("MaxRuntimeInSeconds"),
            base_tuning_job_name=base_from_name(tuning_job_name),
            early_stopping_type=config.get("TrainingJobEarlyStoppingType", "Off"),
            random_seed=config.get("RandomSeed"),
            autotune="Autotune" in details,
        )
        tuner.latest_tuning_job = job
        return tuner

    def wait(self) -> None:
        self._latest().wait()

    def describe(self) -> dict[str, Any]:
        return self._latest().describe()

    def stop_tuning_job(self) -> None:
        self._latest().stop()

    def analytics(self) -> HyperparameterTuningJobAnalytics:
        return HyperparameterTuningJobAnalytics(self._latest().name, self._latest().sagemaker_session)

    def best_training_job(self) -> str:
        if best := self.describe().get("BestTrainingJob"):
            return str(best["TrainingJobName"])
        raise ValueError(f"the tuning job {self._latest().name} has no best training job yet")

    def best_estimator(self, best_training_job: Mapping[str, Any] | None = None) -> EstimatorBase:
        name = best_training_job["TrainingJobName"] if best_training_job else self.best_training_job()
        return self.estimator.attach(name, self._latest().sagemaker_session)

    def deploy(self, *arguments: Any, endpoint_name: str | None = None, **keywords: Any) -> Any:
        """The best estimator's `deploy`. The endpoint is named after its job."""
        _launch.redirection.require_aws("deploy")
        best = self.best_estimator()
        return best.deploy(*arguments, endpoint_name=endpoint_name or best._latest().name, **keywords)

    def transfer_learning_tuner(
        self, additional_parents: Collection[str] | None = None, estimator: EstimatorBase | None = None
    ) -> HyperparameterTuner:
        tuner = self._warm_started(WarmStartTypes.TRANSFER_LEARNING, additional_parents)
        tuner.estimator = estimator or self.estimator
        return tuner

    def identical_dataset_and_algorithm_tuner(
        self, additional_parents: Collection[str] | None = None
    ) -> HyperparameterTuner:
        return self._warm_started(WarmStartTypes.IDENTICAL_DATA_AND_ALGORITHM, additional_parents)

    def _warm_started(self, kind: WarmStartTypes, parents: Collection[str] | None) -> HyperparameterTuner:
        tuner = copy.copy(self)
        tuner.warm_start_config = WarmStartConfig(kind, {self._latest().name, *(parents or ())})
        tuner.latest_tuning_job = None
        return tuner

    @property
    def _current_job_name(self) -> str | None:
        return self.latest_tuning_job.name if self.latest_tuning_job else None

    def _latest(self) -> ServiceJob:
        if self.latest_tuning_job is None:
            raise ValueError("the tuner has no tuning job yet: call fit() or attach() first")
        return self.latest_tuning_job

    def _require_free(self, name: str) -> None:
        """Before the upload, which would replace the code that the other job's training jobs have yet to fetch."""
        try:
            ServiceJob(self.sagemaker_session, _KIND, name).describe()
        except SortieError:
            return
        message, hint = f"a tuning job named {name} exists", "choose another name, or give base_tuning_job_name"
        raise error_of(
            InvalidJob, [Finding("error", "name.taken", message, "job_name", hint, service_code="ResourceInUse")]
        )

    def _most_jobs(self) -> int:
        """A grid has one job for each combination."""
        count = 1
        for each in self._hyperparameter_ranges.values():
            count *= len(each.values) if isinstance(each, CategoricalParameter) else 1
        return self.max_jobs or count

    def _request(self, name: str, training: Mapping[str, Any], with_class: bool) -> dict[str, Any]:
        static, ranges = self._hyperparameters(training.get("HyperParameters", {}), with_class)
        limits = given(
            MaxNumberOfTrainingJobs=self.max_jobs,
            MaxParallelTrainingJobs=self.max_parallel_jobs,
            MaxRuntimeInSeconds=self.max_runtime_in_seconds,
        )
        config = given(
            Strategy=self.strategy,
            StrategyConfig=self.strategy_config and self.strategy_config.to_input_req(),
            HyperParameterTuningJobObjective={"Type": self.objective_type, "MetricName": self.objective_metric_name},
            ParameterRanges=ranges,
            ResourceLimits=limits,
            TrainingJobEarlyStoppingType=self.early_stopping_type,
            TuningJobCompletionCriteria=self.completion_criteria_config
            and self.completion_criteria_config.to_input_req(),
            RandomSeed=self.random_seed,
        )
        return given(
            HyperParameterTuningJobName=name,
            HyperParameterTuningJobConfig=config,
            TrainingJobDefinition=self._definition(training) | {"StaticHyperParameters": static},
            WarmStartConfig=self.warm_start_config and self.warm_start_config.to_input_req(),
            Autotune={"Mode": "Enabled"} if self.autotune else None,
            Tags=tag_list(self.tags, training.get("Tags")),
        )

    def _hyperparameters(self, sent: Mapping[str, str], with_class: bool) -> tuple[dict[str, str], dict[str, Any]]:
        """The static ones, and the ranges of the others."""
        is_script, kind = isinstance(self.estimator, Framework), type(self.estimator)
        static = {name: value for name, value in sent.items() if name not in self._hyperparameter_ranges}
        if is_script or with_class:
            module = kind.__module__.replace("sortie.", "sagemaker.", 1)
            static["sagemaker_estimator_class_name"] = json.dumps(kind.__name__)
            static["sagemaker_estimator_module"] = json.dumps(module)
        ranges: dict[str, Any] = {f"{each}ParameterRanges": [] for each in ("Continuous", "Categorical", "Integer")}
        for name, each in self._hyperparameter_ranges.items():
            ranges[f"{each._kind}ParameterRanges"].append(
                each.as_json_range(name) if is_script else each.as_tuning_range(name)
            )
        if self.autotune:
            kept = self.hyperparameters_to_keep_static or ()
            if unknown := sorted({*kept} - static.keys()):
                raise ValueError(f"the estimator has no hyperparameter {', '.join(unknown)} to keep static")
            tuned = [name for name in static if name not in kept]
            ranges["AutoParameters"] = [{"Name": name, "ValueHint": static.pop(name)} for name in tuned]
        return static, ranges

    def _definition(self, training: Mapping[str, Any]) -> dict[str, Any]:
        algorithm = {name: training["AlgorithmSpecification"][name] for name in ("TrainingImage", "TrainingInputMode")}
        own = training["ResourceConfig"]
        refuse_options("a tuned estimator", instance_groups=own.get("InstanceGroups"))
        resources = {name: own[name] for name in ("InstanceType", "InstanceCount", "VolumeSizeInGB")}
        if self.instance_configs:
            resources = {"InstanceConfigs": [each.to_input_req() for each in self.instance_configs]}
        return {name: training[name] for name in _SHARED_FIELDS if name in training} | {
            "AlgorithmSpecification": algorithm | given(MetricDefinitions=self.metric_definitions),
            "HyperParameterTuningResourceConfig": resources | given(VolumeKmsKeyId=own.get("VolumeKmsKeyId")),
        }


def _ranges_in(described: Mapping[str, Any]) -> dict[str, ParameterRange]:
    ranges: dict[str, ParameterRange] = {
        each["Name"]: CategoricalParameter(each["Values"]) for each in described.get("CategoricalParameterRanges", ())
    }
    for kind, number in ((ContinuousParameter, float), (IntegerParameter, int)):
        for each in described.get(f"{kind._kind}ParameterRanges", ()):
            ends = number(each["MinValue"]), number(each["MaxValue"])
            ranges[each["Name"]] = kind(*ends, each.get("ScalingType", "Auto"))
    return ranges
