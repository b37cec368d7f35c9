"""A run, as the SDK shows a training job."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any

from sortie import _jobs, _launch
from sortie._run import Run
from sortie._shapes import field_of
from sortie.exceptions import InvalidJob, error_of, refuse_options

_STATUSES = {"succeeded": "Completed", "failed": "Failed", "stopped": "Stopped"}


class TrainingJob:
    """`run` is Sortie's own view of it. `sagemaker_session` is a `Session`, whose module imports this one."""

    def __init__(self, sagemaker_session: Any, job_name: str, run: Run | None = None) -> None:
        self.sagemaker_session = sagemaker_session
        self.name = self.job_name = self.training_job_name = job_name
        self._run = run
        self._description: dict[str, Any] | None = None

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            """The job of a ModelTrainer has its description's fields as attributes, as of the last `refresh`."""
            if not name.startswith("_") and self._description is None:
                self.refresh()
            return field_of(vars(self).get("_description"), name)

    def refresh(self) -> TrainingJob:
        self._description = self.describe()
        return self

    def get_name(self) -> str:
        return self.name

    @property
    def run(self) -> Run:
        if self._run is None:
            session = self.sagemaker_session
            on = _launch.redirection.on or "sagemaker"
            place = _jobs.as_overrides(session.place())
            try:
                self._run = _jobs.attach(self.name, *place, on=on, boto_session=session.given_boto_session)
            except InvalidJob as error:
                unknown = [each for each in error.findings if each.code == "run.unknown"]
                if not unknown:
                    raise
                raise error_of(InvalidJob, [unknown[0]._replace(service_code="ValidationException")]) from None
        return self._run

    def wait(self, logs: bool | str = "All", *, poll: int = 5, timeout: None = None) -> None:
        refuse_options("wait", timeout=timeout)
        self._description = None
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
        self._description = self.describe()
        return str(self._description["TrainingJobStatus"])

    def rule_job_summary(self) -> list[dict[str, Any]]:
        description = self.describe()
        return [rule for kind in ("Debug", "Profiler") for rule in description.get(f"{kind}RuleEvaluationStatuses", ())]

    def name_on_sagemaker(self) -> str | None:
        """A queue gives each attempt a name of its own. None elsewhere, and before the first attempt."""
        if self._run is None and _launch.redirection.on in (None, "sagemaker"):
            return self.name
        if self.run.backend != "batch":
            return self.name if self.run.backend == "sagemaker" else None
        self.run.status()
        return self.run.details.get("training_job")

    def describe(self) -> dict[str, Any]:
        """DescribeTrainingJob's answer. Away from SageMaker: the name, the status, any reason and the model."""
        if name := self.name_on_sagemaker():
            return dict(self.sagemaker_session.call("DescribeTrainingJob", {"TrainingJobName": name}))
        status = _STATUSES.get(self.run.status(), "InProgress")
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
