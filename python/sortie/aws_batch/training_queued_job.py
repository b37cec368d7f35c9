"""A job in an AWS Batch queue."""

from __future__ import annotations

from typing import Any

from sortie import _jobs
from sortie._run import Run
from sortie._training_job import TrainingJob
from sortie.estimator import Estimator
from sortie.exceptions import NotSupported
from sortie.session import Session


class TrainingQueuedJob:
    """`run` is Sortie's own view of it."""

    def __init__(
        self, job_arn: str | None, job_name: str, sagemaker_session: Session | None = None, run: Run | None = None
    ) -> None:
        self.job_arn = job_arn
        self.job_name = job_name
        self._session = sagemaker_session or Session()
        self._run = run

    @property
    def run(self) -> Run:
        if self._run is None:
            place = _jobs.as_overrides(self._session.place())
            boto_session = self._session.given_boto_session
            self._run = _jobs.attach(str(self.job_arn), *place, on="batch", boto_session=boto_session)
        return self._run

    def describe(self) -> dict[str, Any]:
        """DescribeServiceJob's answer. On another engine: the name and the status."""
        if self.job_arn is None and self.run.backend == "batch":
            self.run.status()
            self.job_arn = self.run.details.get("job_arn")
        if self.job_arn is None:
            statuses = {"succeeded": "SUCCEEDED", "failed": "FAILED", "stopped": "FAILED", "queued": "RUNNABLE"}
            return {"jobName": self.job_name, "status": statuses.get(self.run.status(), "RUNNING")}
        return self._session.call("DescribeServiceJob", {"jobId": self.job_arn}, "batch")

    def wait(self, timeout: None = None) -> dict[str, Any]:
        """The description at the job's end, whether or not it succeeded."""
        if timeout is not None:
            raise NotSupported("a timeout on waiting")
        self.run.wait(check=False)
        return self.describe()

    def terminate(self, reason: str | None = None) -> None:
        if self.job_arn and reason:
            self._session.call("TerminateServiceJob", {"jobId": self.job_arn, "reason": reason}, "batch")
        else:
            self.run.stop(wait=False)

    def get_estimator(self) -> Estimator:
        """The estimator of the latest attempt, without waiting for its end."""
        name = TrainingJob(self._session, self.job_name, self.run).name_on_sagemaker()
        if name is None:
            raise ValueError(f"{self.job_name} has no training job yet: its state is {self.run.state}")
        return Estimator._of_job(name, self._session)
