"""A run, as the SDK shows a training job."""

from __future__ import annotations

import warnings
from types import SimpleNamespace
from typing import Any

from sortie import _jobs, _launch
from sortie._run import Run

_STATUSES = {"succeeded": "Completed", "failed": "Failed", "stopped": "Stopped"}


class TrainingJob:
    """`run` is Sortie's own view of it. `sagemaker_session` is a `Session`, whose module imports this one."""

    def __init__(self, sagemaker_session: Any, job_name: str, run: Run | None = None) -> None:
        self.sagemaker_session = sagemaker_session
        self.name = self.job_name = self.training_job_name = job_name
        self._run = run

    @property
    def run(self) -> Run:
        if self._run is None:
            session = self.sagemaker_session
            on = _launch.redirection.on or "sagemaker"
            place = _jobs.as_overrides(session.place())
            self._run = _jobs.attach(self.name, *place, on=on, boto_session=session.given_boto_session)
        return self._run

    def wait(self, logs: bool | str = "All") -> None:
        self.run.wait(logs=_launch.shows_logs(logs), check=False)
        self.raise_if_failed()

    def raise_if_failed(self) -> None:
        """As in the SDK, a script goes on after a job that was stopped."""
        if self.run.state == "stopped":
            warnings.warn(f"the job {self.name} was stopped, so its results may be incomplete", stacklevel=3)
        else:
            self.run.raise_unless_succeeded()

    def stop(self) -> None:
        self.run.stop(wait=False)

    @property
    def training_job_status(self) -> str:
        """The SDK's ModelTrainer has this and `model_artifacts` as attributes of its job."""
        return _STATUSES.get(self.run.status(), "InProgress")

    @property
    def model_artifacts(self) -> SimpleNamespace:
        return SimpleNamespace(s3_model_artifacts=self.describe()["ModelArtifacts"]["S3ModelArtifacts"])

    def name_on_sagemaker(self) -> str | None:
        """A queue gives each attempt a name of its own. None elsewhere, and before the first attempt."""
        if self._run is None and not _launch.redirection.on:
            return self.name
        if self.run.backend != "batch":
            return self.name if self.run.backend == "sagemaker" else None
        self.run.status()
        return self.run.details.get("training_job")

    def describe(self) -> dict[str, Any]:
        """DescribeTrainingJob's answer. Away from SageMaker: the name, the status, any reason and the model."""
        if name := self.name_on_sagemaker():
            question = {"TrainingJobName": name}
            session = self.sagemaker_session
            return dict(session.ask("call", service="sagemaker", name="DescribeTrainingJob", input=question))
        status = self.training_job_status
        description: dict[str, Any] = {"TrainingJobName": self.name, "TrainingJobStatus": status}
        if status == "Failed":
            description["FailureReason"] = self.run.reason
        if status != "InProgress":
            description["ModelArtifacts"] = {"S3ModelArtifacts": self.model_data()}
        return description

    def model_data(self) -> str | dict[str, Any]:
        """Where the model is, or will be. Away from SageMaker it is a `file://` folder, fetched if need be."""
        if name := self.name_on_sagemaker():
            location: str | dict[str, Any] = self.sagemaker_session.ask("model", name=name)["model_data"]
            return location
        if self.run.backend == "batch":
            raise ValueError(f"the job {self.name} is still in its queue, so the place of its model is not known yet")
        folder = self.run.folder
        return f"file://{(folder if self.run.backend == 'local' else self.run.fetch(folder / 'fetched')) / 'model'}"
