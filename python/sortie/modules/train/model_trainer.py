"""The SDK's `ModelTrainer`. Sortie's node runner stands in for its driver."""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sortie import _launch
from sortie._run import Run
from sortie._training_job import TrainingJob
from sortie._values import given, plain
from sortie.exceptions import NotSupported
from sortie.modules import configs
from sortie.modules.distributed import MPI, Torchrun
from sortie.modules.train import _job_keys
from sortie.session import Session, get_execution_role

# Where ModelTrainer differs from a job file's defaults.
_USUAL = {"runner": "sortie"}
_USUAL_ON_AWS = {"max_run": 3600}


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
        self.compute = self.compute or configs.Compute(instance_type="ml.m5.xlarge")
        self.stopping_condition = self.stopping_condition or configs.StoppingCondition()
        self._latest_training_job: TrainingJob | None = None
        self._further_keys: dict[str, Any] = {}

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
        names = [each.name for each in dataclasses.fields(self) if each.name != "sagemaker_session"]
        settings = plain({name: getattr(self, name) for name in names})
        on_aws = self.training_mode != Mode.LOCAL_CONTAINER and not _launch.redirection.leaves_aws()
        keys = self._session().job_keys() | _USUAL | (_USUAL_ON_AWS if on_aws else {}) | _job_keys.of_settings(settings)
        if "training_recipe" not in self._further_keys:
            keys["argument_style"] = "model_trainer"
        if self.distributed and "command" not in keys:
            launcher = "mpi" if isinstance(self.distributed, MPI) else "torch_distributed"
            keys |= _job_keys.of_launcher(launcher, settings["distributed"])
        if channels := plain([*(self.input_data_config or ()), *(inputs or ())]):
            keys["inputs"] = _job_keys.of_channels(channels)
        if self.training_mode == Mode.LOCAL_CONTAINER:
            keys |= {"backend": "local", "local": {"container": True}}
        elif "role" not in keys:
            keys["role"] = self._session().default_role() or get_execution_role(self._session())
        return dict(plain(keys | self._further_keys | given(**further)))

    def train(
        self,
        input_data_config: Sequence[configs.InputData | configs.Channel] | None = None,
        wait: bool = True,
        logs: bool = True,
    ) -> None:
        keys = self.job_keys(input_data_config)
        _launch.start(keys, self._session().given_boto_session, wait=wait, logs=logs, on_run=self._note_run)
        if wait and self._latest_training_job:
            self._latest_training_job.raise_if_failed()

    def with_tensorboard_output_config(
        self, tensorboard_output_config: configs.TensorBoardOutputConfig
    ) -> ModelTrainer:
        config = tensorboard_output_config
        keys = given(s3_output_path=config.s3_output_path, container_local_output_path=config.local_path)
        return self._with(tensorboard_output_config=keys)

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

    def _with(self, **keys: Any) -> ModelTrainer:
        self._further_keys |= given(**keys)
        return self

    def _session(self) -> Session:
        return self.sagemaker_session or Session()

    def _note_run(self, run: Run) -> None:
        self._latest_training_job = TrainingJob(self._session(), run.name, run)
