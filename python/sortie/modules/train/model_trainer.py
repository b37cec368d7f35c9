"""The SDK's `ModelTrainer`. Sortie's node runner stands in for its driver."""

from __future__ import annotations

import contextlib
import dataclasses
import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sortie import _jobs, _launch, _places
from sortie._run import Run
from sortie._training_job import TrainingJob
from sortie._values import Interpolated, given, plain
from sortie.exceptions import NotSupported, SortieError
from sortie.modules import configs
from sortie.modules.distributed import MPI, Torchrun
from sortie.modules.train import _job_keys
from sortie.s3 import s3_path_join
from sortie.session import Session, get_execution_role
from sortie.utils import base_name_from_image

# The SDK's defaults, by job key. A file of defaults, such as sortie.yaml, wins over them.
_USUAL: dict[str, Any] = {"instance_type": "ml.m5.xlarge", "instance_count": 1, "volume_size": 30, "max_run": 3600}


class Mode(enum.Enum):
    LOCAL_CONTAINER = "LOCAL_CONTAINER"
    SAGEMAKER_TRAINING_JOB = "SAGEMAKER_TRAINING_JOB"


@dataclass
class ModelTrainer:
    training_mode: Mode = Mode.SAGEMAKER_TRAINING_JOB
    sagemaker_session: Session | None = None
    role: str | None = None
    base_job_name: str | None = None
    source_code: configs.SourceCode | None = None
    distributed: Torchrun | MPI | None = None
    compute: configs.Compute | None = None
    networking: configs.Networking | None = None
    stopping_condition: configs.StoppingCondition | None = None
    training_image: str | None = None
    training_image_config: configs.TrainingImageConfig | None = None
    algorithm_name: str | None = None
    output_data_config: configs.OutputDataConfig | None = None
    input_data_config: Sequence[configs.InputData | configs.Channel] | None = None
    checkpoint_config: configs.CheckpointConfig | None = None
    training_input_mode: str | None = None
    environment: dict[str, str] | None = field(default_factory=dict)
    hyperparameters: dict[str, Any] | str | None = field(default_factory=dict)
    tags: Sequence[configs.Tag | Mapping[str, str]] | None = None

    def __post_init__(self) -> None:
        if self.algorithm_name:
            raise NotSupported("algorithm_name")
        self.sagemaker_session = self.sagemaker_session or Session()
        self._latest_training_job: TrainingJob | None = None
        self._further_keys: dict[str, Any] = {}
        self._tensorboard_output_config: configs.TensorBoardOutputConfig | None = None
        self._fill_defaults()
        # So that the script can read them. A job that needs them asks again, and fails with the reason.
        with contextlib.suppress(SortieError, ValueError):
            self._fill_defaults_from_aws()

    if not TYPE_CHECKING:

        def __setattr__(self, name: str, value: Any) -> None:
            if not name.startswith("_") and vars(self).get(name, self) is not value:
                vars(self)["_set_at"] = vars(self).get("_set_at", {}) | {name: _places.here()}
            super().__setattr__(name, value)

    @property
    def _places(self) -> dict[str, _places.Place]:
        return {key: vars(self)["_set_at"][name] for key, name in _job_keys.sources().items()}

    @classmethod
    def from_recipe(
        cls,
        training_recipe: str,
        compute: configs.Compute,
        recipe_overrides: Mapping[str, Any] | None = None,
        *,
        requirements: str | None = None,
        **settings: Any,
    ) -> ModelTrainer:
        """`settings` are the constructor's."""
        trainer = cls(compute=compute, **settings)
        return trainer._with(
            training_recipe=training_recipe, recipe_overrides=recipe_overrides, requirements=requirements
        )

    def job_keys(
        self, inputs: Sequence[configs.InputData | configs.Channel] | None = None, **further: Any
    ) -> dict[str, Any]:
        """The job that `train` would run. Every value in it is literal."""
        on_aws = self._is_on_aws()
        if on_aws and not self.role:
            self.role = self._session().default_role() or get_execution_role(self._session())
        names = [each.name for each in dataclasses.fields(self) if each.name != "sagemaker_session"]
        settings = plain({name: getattr(self, name) for name in names})
        keys = self._session().job_keys() | {"runner": "sortie"} | _job_keys.of_settings(settings)
        keys = keys | self._storage_keys() if on_aws else self._without_what_only_aws_needs(keys)
        if "training_recipe" not in self._further_keys:
            keys |= {"argument_style": "model_trainer"} if self.source_code else _job_keys.without_code(keys)
        if self.distributed and "command" not in keys:
            launcher = "mpi" if isinstance(self.distributed, MPI) else "torch_distributed"
            keys |= _job_keys.of_launcher(launcher, settings["distributed"])
        if channels := plain([*(self.input_data_config or ()), *(inputs or ())]):
            keys["inputs"] = _job_keys.of_channels(channels)
        if self.training_mode == Mode.LOCAL_CONTAINER:
            keys |= {"backend": "local", "local": {"container": True}}
        return dict(plain(keys | self._further_keys | given(**further)))

    def train(
        self,
        input_data_config: Sequence[configs.InputData | configs.Channel] | None = None,
        wait: bool = True,
        logs: bool = True,
    ) -> None:
        if not _launch.redirection.export:
            self._fill_defaults_from_aws()
        keys = self.job_keys(input_data_config)
        _launch.start(
            keys, self._places, self._session().given_boto_session, wait=wait, logs=logs, on_run=self._note_run
        )
        if wait and self._latest_training_job:
            self._latest_training_job.raise_if_failed()

    def with_tensorboard_output_config(
        self, tensorboard_output_config: configs.TensorBoardOutputConfig | None = None
    ) -> ModelTrainer:
        self._tensorboard_output_config = tensorboard_output_config or configs.TensorBoardOutputConfig()
        return self

    def with_metric_definitions(self, metric_definitions: Sequence[configs.MetricDefinition]) -> ModelTrainer:
        return self._with(metric_definitions=[{"Name": each.name, "Regex": each.regex} for each in metric_definitions])

    def with_retry_strategy(self, retry_strategy: configs.RetryStrategy) -> ModelTrainer:
        return self._with(max_retry_attempts=retry_strategy.maximum_retry_attempts)

    def with_infra_check_config(self, infra_check_config: configs.InfraCheckConfig | None = None) -> ModelTrainer:
        return self._with(**plain(infra_check_config or configs.InfraCheckConfig(True)))

    def with_remote_debug_config(self, remote_debug_config: configs.RemoteDebugConfig | None = None) -> ModelTrainer:
        return self._with(**plain(remote_debug_config or configs.RemoteDebugConfig(True)))

    def with_session_chaining_config(
        self, session_chaining_config: configs.SessionChainingConfig | None = None
    ) -> ModelTrainer:
        return self._with(**plain(session_chaining_config or configs.SessionChainingConfig(True)))

    def _is_on_aws(self) -> bool:
        return self.training_mode != Mode.LOCAL_CONTAINER and not _launch.redirection.leaves_aws()

    def _fill_defaults(self) -> None:
        usual = self._usual = _USUAL | self._session().configured(
            *_USUAL, "base_job_name", "output_path", "checkpoint_s3_uri"
        )
        image_name = self.training_image and f"{base_name_from_image(self.training_image)}-job"
        self.base_job_name = self.base_job_name or usual.get("base_job_name") or image_name
        compute = self.compute = self.compute or configs.Compute()
        if not compute.instance_groups:
            compute.instance_type = compute.instance_type or usual["instance_type"]
            compute.instance_count = (
                usual["instance_count"] if compute.instance_count is None else compute.instance_count
            )
        compute.volume_size_in_gb = compute.volume_size_in_gb or usual["volume_size"]
        limits = self.stopping_condition = self.stopping_condition or configs.StoppingCondition()
        self._has_own_limit = limits.max_runtime_in_seconds is not None
        if not self._has_own_limit:
            limits.max_runtime_in_seconds = usual["max_run"]
        if isinstance(self.hyperparameters, str):
            self.hyperparameters = _jobs.load({"hyperparameters": self.hyperparameters}).get("hyperparameters", {})

    def _fill_defaults_from_aws(self) -> None:
        output = self.output_data_config = self.output_data_config or configs.OutputDataConfig()
        if not self._is_on_aws():
            return
        output.compression_type = output.compression_type or "GZIP"
        output.s3_output_path = output.s3_output_path or self._usual.get("output_path") or self._own_prefix()
        self.role = self.role or self._session().default_role() or get_execution_role(self._session())

    def _own_prefix(self) -> str:
        session = self._session()
        return s3_path_join("s3://", session.default_bucket(), session.default_bucket_prefix, self.base_job_name)

    def _storage_keys(self) -> dict[str, Any]:
        keys: dict[str, Any] = {}
        if self.checkpoint_config and not self.checkpoint_config.s3_uri and "checkpoint_s3_uri" not in self._usual:
            keys["checkpoint_s3_uri"] = Interpolated(self._own_prefix() + "/${job_name}/checkpoints")
        if board := self._tensorboard_output_config:
            board.s3_output_path = board.s3_output_path or self._own_prefix()
            where = given(s3_output_path=board.s3_output_path, container_local_output_path=board.local_path)
            keys["tensorboard_output_config"] = where
        # The code would go to the top of the bucket, where a role that is held to the prefix may not write.
        if (
            self._session().default_bucket_prefix
            and getattr(self.output_data_config, "s3_output_path", None) == self._own_prefix()
        ):
            keys["code_location"] = self._own_prefix()
        return keys

    def _without_what_only_aws_needs(self, keys: dict[str, Any]) -> dict[str, Any]:
        unasked = {"checkpoint_local_path": configs.CheckpointConfig.local_path, "volume_size": _USUAL["volume_size"]}
        unasked |= {} if self._has_own_limit else {"max_run": _USUAL["max_run"]}
        return {name: value for name, value in keys.items() if name not in unasked or value != unasked[name]}

    def _with(self, **keys: Any) -> ModelTrainer:
        self._further_keys |= given(**keys)
        return self

    def _session(self) -> Session:
        return self.sagemaker_session or Session()

    def _note_run(self, run: Run) -> None:
        self._latest_training_job = TrainingJob(self._session(), run.name, run)
        if self.checkpoint_config and not self.checkpoint_config.s3_uri:
            self.checkpoint_config.s3_uri = run.plan["job"].get("checkpoint_s3_uri")
