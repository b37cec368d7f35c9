"""The SDK's estimators. An estimator is a job under construction: each attribute is the job key of that name."""

from __future__ import annotations

import difflib
import json
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from sortie import _keys, _launch, _places
from sortie._run import Run
from sortie._training_job import TrainingJob
from sortie._values import arguments, given, plain
from sortie.analytics import TrainingJobAnalytics
from sortie.exceptions import Refused
from sortie.model import Model
from sortie.predictor import Predictor
from sortie.s3 import s3_path_join
from sortie.session import Session
from sortie.transformer import Transformer

if TYPE_CHECKING:
    from sortie.debugger import DebuggerHookConfig, ProfilerConfig, ProfilerRule, Rule, TensorBoardOutputConfig
    from sortie.deserializers import BaseDeserializer
    from sortie.instance_group import InstanceGroup
    from sortie.serializers import BaseSerializer
    from sortie.training_compiler import TrainingCompilerConfig

_Self = TypeVar("_Self", bound="EstimatorBase")
_TrainingJob = TrainingJob
# The SDK drops these when the constructor is given them, and scripts give them all the same.
_OF_FIT = ("inputs", "wait", "logs", "job_name", "experiment_config")
# The table of job keys has no default for these, since other engines need none.
_DEFAULTS_ON_AWS = {"max_run": 24 * 60 * 60}
# The keywords of `transformer` that are the model's.
_OF_ITS_MODEL = ("enable_network_isolation", "entry_point", "model_server_workers", "role")


class EstimatorBase:
    """Takes the SDK's keywords, which are typed below, and any other job key. The program checks them at `fit`."""

    _framework: ClassVar[str | None] = None
    _model_class: ClassVar[type[Model]] = Model

    base_job_name: str | None
    checkpoint_local_path: str | None
    checkpoint_s3_uri: str | None
    code_location: str | None
    compiler_config: TrainingCompilerConfig | None
    container_arguments: Sequence[str] | None
    container_entry_point: Sequence[str] | None
    container_log_level: int
    debugger_hook_config: DebuggerHookConfig | bool | None
    dependencies: list[str]
    disable_output_compression: bool
    disable_profiler: bool | None
    distribution: dict[str, Any] | str | None
    enable_infra_check: bool | None
    enable_network_isolation: bool
    enable_remote_debug: bool | None
    enable_sagemaker_metrics: bool | None
    enable_session_tag_chaining: bool | None
    encrypt_inter_container_traffic: bool
    entry_point: str | None
    environment: dict[str, str] | None
    framework_version: str | None
    git_config: dict[str, Any] | None
    image_uri: str | None
    input_mode: str
    instance_count: int
    instance_groups: Sequence[InstanceGroup] | None
    instance_type: str | None
    keep_alive_period_in_seconds: int | None
    max_retry_attempts: int | None
    max_run: int
    max_wait: int | None
    metric_definitions: list[dict[str, str]] | None
    model_channel_name: str
    model_uri: str | None
    output_kms_key: str | None
    output_path: str | None
    profiler_config: ProfilerConfig | None
    py_version: str | None
    pytorch_version: str | None
    recipe_overrides: dict[str, Any] | None
    role: str | None
    rules: Sequence[Rule | ProfilerRule] | None
    security_group_ids: Sequence[str] | None
    source_dir: str | None
    subnets: Sequence[str] | None
    tags: list[dict[str, str]] | dict[str, str] | None
    tensorboard_output_config: TensorBoardOutputConfig | None
    tensorflow_version: str | None
    training_plan: str | None
    training_recipe: str | None
    training_repository_access_mode: str | None
    training_repository_credentials_provider_arn: str | None
    transformers_version: str | None
    use_spot_instances: bool
    volume_kms_key: str | None
    volume_size: int

    register = Refused("the model registry")
    compile_model = Refused("Neo compilation")
    get_app_url = Refused("Studio's apps")

    def __init__(
        self,
        *,
        sagemaker_session: Session | None = None,
        hyperparameters: Mapping[str, Any] | None = None,
        **keywords: Any,
    ) -> None:
        if sagemaker_session is not None and not isinstance(sagemaker_session, Session):
            raise TypeError("sagemaker_session must be a sortie.Session, which takes the same boto3 session")
        self._places = {"hyperparameters": _places.here()}
        self.sagemaker_session = sagemaker_session or Session()
        self.jobs: list[TrainingJob] = []
        self.latest_training_job: TrainingJob | None = None
        self.dependencies = []
        # As in the SDK, a framework's estimator goes on seeing the caller's dict.
        keeps = isinstance(self, Framework) and isinstance(hyperparameters, dict) and hyperparameters
        self._hyperparameters: dict[str, Any] = keeps or dict(hyperparameters or {})
        # As in the SDK, a keyword's version 1 name wins over its current name.
        for name in sorted(keywords, key=lambda name: _keys.current_name(name) != name):
            self._take(name, keywords[name])

    def _take(self, name: str, value: Any) -> None:
        current = _keys.current_name(name)
        if not _is_key(current):
            known = [key for key in _keys.table() if _is_key(key) and key == _keys.current_name(key)]
            nearest = [f"; did you mean {each}?" for each in difflib.get_close_matches(name, known, 1)]
            advice = "; give it to fit()" if name in _OF_FIT else "".join(nearest)
            warnings.warn(f"{name} is not a keyword of {type(self).__name__}, and is ignored{advice}", stacklevel=4)
        elif value is not None:
            if current != name:
                warnings.warn(f"{name} is now called {current}", FutureWarning, stacklevel=4)
            setattr(self, current, value)

    if not TYPE_CHECKING:

        def __setattr__(self, name: str, value: Any) -> None:
            if not name.startswith("_"):
                # A new map, so that a copy of the estimator keeps its own.
                vars(self)["_places"] = vars(self).get("_places", {}) | {name: _places.here()}
            super().__setattr__(name, value)

        def __getattr__(self, name: str) -> Any:
            if name.startswith("_") or not _is_key(name):
                raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
            if name == "output_path" and (output := self._last_request().get("OutputDataConfig")):
                return output["S3OutputPath"]
            return _keys.table().get(name, {}).get("default", _DEFAULTS_ON_AWS.get(name))

    def job_keys(self, **of_fit: Any) -> dict[str, Any]:
        """The job that `fit` would run with these arguments. Every value in it is literal."""
        own = {name: value for name, value in vars(self).items() if _is_key(name)}
        own |= {"dependencies": self.dependencies or None, "hyperparameters": self._hyperparameters or None}
        if isinstance(self.distribution, Mapping) and (groups := self.distribution.get("instance_groups")):
            names = [getattr(group, "instance_group_name", group) for group in groups]
            own["distribution"] = {**self.distribution, "instance_groups": names}
        usual = given(framework=self._framework, runner="toolkit") | self._without_unasked_debugger()
        if self.source_dir or self.dependencies:
            usual["use_gitignore"] = False
        of_fit["experiment_config"] = _launch.experiment_config(of_fit.get("experiment_config"))
        return dict(plain(self.sagemaker_session.job_keys() | usual | given(**own) | given(**of_fit)))

    def _without_unasked_debugger(self) -> dict[str, bool]:
        """The SDK turns the hook and the profiler on by itself, and AWS refuses both to new accounts."""
        asked = self.sagemaker_session.configured(
            "debugger_hook_config", "disable_profiler", "profiler_config", "rules"
        )
        rules = plain(self.rules or asked.get("rules", []))
        kinds = {rule.get("kind", "debugger") for rule in rules if isinstance(rule, dict)}
        keys = {}
        if "debugger" not in kinds and "debugger_hook_config" not in asked:
            keys["debugger_hook_config"] = False
        if not ("profiler" in kinds or self.profiler_config or asked.keys() & {"disable_profiler", "profiler_config"}):
            keys["disable_profiler"] = True
        return keys

    def plan(self, inputs: Any = None, *, account: str | None = None, **of_fit: Any) -> dict[str, Any]:
        """What `fit` would submit, as `sortie plan --json` prints it. It is offline. The SDK has no such method."""
        return _launch.plan(self.job_keys(inputs=inputs, **of_fit), self._places, account)

    def fit(
        self,
        inputs: Any = None,
        wait: bool = True,
        logs: bool | str = "All",
        job_name: str | None = None,
        experiment_config: Mapping[str, str] | None = None,
    ) -> None:
        keys = self.job_keys(inputs=inputs, job_name=job_name, experiment_config=experiment_config)
        boto_session = self.sagemaker_session.given_boto_session
        _launch.start(keys, self._places, boto_session, wait=wait, logs=logs, on_run=self._note_run)
        if wait:
            self._latest().raise_if_failed()

    def _note_run(self, run: Run) -> None:
        self.latest_training_job = TrainingJob(self.sagemaker_session, run.name, run)
        self.jobs.append(self.latest_training_job)

    @classmethod
    def attach(
        cls: type[_Self],
        training_job_name: str,
        sagemaker_session: Session | None = None,
        model_channel_name: str = "model",
    ) -> _Self:
        """The estimator of a SageMaker job, once that has ended."""
        estimator = cls._of_job(training_job_name, sagemaker_session or Session(), model_channel_name)
        estimator._latest().wait(logs=False)
        return estimator

    @classmethod
    def _of_job(cls: type[_Self], name: str, session: Session, model_channel_name: str = "model") -> _Self:
        keys = session.ask("attach", name=name, framework=cls._framework, model_channel_name=model_channel_name)
        estimator = cls(sagemaker_session=session, **keys)
        estimator.latest_training_job = TrainingJob(session, name)
        return estimator

    def logs(self) -> None:
        self._latest().wait(logs=True)

    def hyperparameters(self) -> dict[str, Any]:
        """The values as sent, each in JSON. After `fit`, also those that the request adds."""
        own = {name: json.dumps(value) for name, value in plain(self._hyperparameters).items()}
        return dict(self._last_request().get("HyperParameters", {}) | own)

    def set_hyperparameters(self, **hyperparameters: Any) -> None:
        self._hyperparameters.update(hyperparameters)

    def training_image_uri(self) -> str:
        return self.image_uri or str(self.sagemaker_session.ask("training-image", keys=self.job_keys())["uri"])

    @property
    def model_data(self) -> str | dict[str, Any]:
        return self._latest().model_data()

    @property
    def _current_job_name(self) -> str | None:
        return self.latest_training_job.name if self.latest_training_job else None

    def create_model(self, **keywords: Any) -> Model:
        """The model of the latest job. The keywords are `vpc_config_override` and those of the model's class."""
        if "vpc_config_override" in keywords:
            keywords["vpc_config"] = keywords.pop("vpc_config_override") or {}
        run = self._latest().run
        job = self.job_keys() | {"framework": self._model_class._framework}
        handed_down = self.sagemaker_session.ask("model-keys", run=run.id, keys=job)
        handed_down.pop("tags", None)  # As in the SDK, only `deploy` hands them on.
        own: dict[str, Any] = {"model_data": handed_down.get("model_data") or self.model_data}
        if self._framework and not self.git_config:
            own["dependencies"] = self.dependencies
        model = self._model_class(sagemaker_session=self.sagemaker_session, **own | given(**keywords))
        model._inherit(run.id, handed_down)
        return model

    def deploy(
        self,
        initial_instance_count: int | None = None,
        instance_type: str | None = None,
        serializer: BaseSerializer | None = None,
        deserializer: BaseDeserializer | None = None,
        *,
        model_name: str | None = None,
        **keywords: Any,
    ) -> Any:
        """`create_model` and `Model.deploy` in one, with the keywords of both. Returns the predictor."""
        _launch.redirection.require_aws("deploy")
        of_deploy = {name: keywords.pop(name) for name in Model._OF_DEPLOY if name in keywords}
        of_deploy["tags"] = of_deploy.get("tags") or self.tags
        model = self.create_model(**keywords | given(name=model_name))
        return model.deploy(initial_instance_count, instance_type, serializer, deserializer, **of_deploy)

    def transformer(
        self, instance_count: int, instance_type: str, *, model_name: str | None = None, **keywords: Any
    ) -> Transformer:
        """`create_model` and `Model.transformer` in one, with the keywords of both."""
        _launch.redirection.require_aws("a transform job")
        of_model = {name: keywords.pop(name) for name in (*_OF_ITS_MODEL, "vpc_config_override") if name in keywords}
        model = self.create_model(
            **given(enable_network_isolation=self.enable_network_isolation or None) | of_model, name=model_name
        )
        keywords["tags"] = keywords.get("tags") or self.tags
        transformer = model.transformer(instance_count, instance_type, **keywords)
        transformer.base_transform_job_name = self.base_job_name
        if isinstance(self, Framework):
            transformer.env = model.env | dict(keywords.get("env") or {})
        return transformer

    def delete_endpoint(self) -> None:
        """As in version 2 of the SDK, it only warns."""
        warnings.warn("an estimator deletes no endpoint: call the predictor's delete_endpoint()", stacklevel=2)

    @property
    def training_job_analytics(self) -> TrainingJobAnalytics:
        return TrainingJobAnalytics(self._latest().name, sagemaker_session=self.sagemaker_session)

    def latest_job_debugger_artifacts_path(self) -> str | None:
        return self._artifacts_path("DebugHookConfig", "debug-output")

    def latest_job_profiler_artifacts_path(self) -> str | None:
        return self._artifacts_path("ProfilerConfig", "profiler-output")

    def latest_job_tensorboard_artifacts_path(self) -> str | None:
        return self._artifacts_path("TensorBoardOutputConfig", "tensorboard-output")

    def _artifacts_path(self, setting: str, folder: str) -> str | None:
        job = self._latest()
        config = (self._last_request() or job.describe()).get(setting, {})
        is_on = "S3OutputPath" in config and not config.get("DisableProfiler")
        return s3_path_join(config["S3OutputPath"], job.name, folder) if is_on else None

    def _latest(self) -> TrainingJob:
        if self.latest_training_job is None:
            raise ValueError("the estimator has no training job yet: call fit() or attach() first")
        return self.latest_training_job

    def _last_request(self) -> dict[str, Any]:
        return dict(self.jobs[-1].run.plan.get("request", {})) if self.jobs else {}


def _is_key(name: str) -> bool:
    # Pass on every SDK keyword, so that the program reports any that it does not support.
    return name not in _OF_FIT and (name in EstimatorBase.__annotations__ or name in _keys.table())


class Framework(EstimatorBase):
    """An estimator whose image follows from versions."""


class Estimator(EstimatorBase):
    """Runs an image of your own."""

    def __init__(
        self,
        image_uri: str | None = None,
        role: str | None = None,
        instance_count: int | None = None,
        instance_type: str | None = None,
        **keywords: Any,
    ) -> None:
        super().__init__(**arguments(locals()))

    def hyperparameters(self) -> dict[str, Any]:
        """As in the SDK, the estimator's own dict: a change to it reaches the next job."""
        return self._hyperparameters

    def create_model(self, **keywords: Any) -> Model:
        return super().create_model(**{"predictor_cls": Predictor, **keywords})
