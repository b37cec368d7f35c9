"""AWS Batch queues for training jobs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from sortie import _launch
from sortie._values import given
from sortie.aws_batch.training_queued_job import TrainingQueuedJob
from sortie.estimator import EstimatorBase
from sortie.modules.train import ModelTrainer
from sortie.session import Session


class TrainingQueue:
    """A job goes to the queue of this name in its own session's region."""

    def __init__(self, queue_name: str, sagemaker_session: Session | None = None) -> None:
        self.queue_name = queue_name
        self._session = sagemaker_session or Session()

    def submit(
        self,
        training_job: EstimatorBase | ModelTrainer,
        inputs: Any = None,
        job_name: str | None = None,
        retry_config: Mapping[str, Any] | None = None,
        priority: int | None = None,
        share_identifier: str | None = None,
        timeout: Mapping[str, int] | None = None,
        tags: Mapping[str, str] | None = None,
        experiment_config: Mapping[str, str] | None = None,
        quota_share_name: str | None = None,
    ) -> TrainingQueuedJob:
        queue = given(
            name=self.queue_name,
            priority=priority,
            share=share_identifier,
            quota_share=quota_share_name,
            timeout=timeout["attemptDurationSeconds"] if timeout else None,
            retry=retry_config,
            tags=tags,
        )
        keys = training_job.job_keys(inputs=inputs, job_name=job_name, experiment_config=experiment_config, queue=queue)
        self._session = training_job.sagemaker_session or Session()
        run = _launch.start(keys, training_job._places, self._session.given_boto_session, wait=False)
        return TrainingQueuedJob(run.details.get("job_arn"), run.name, self._session, run)

    def map(
        self,
        training_job: EstimatorBase | ModelTrainer,
        inputs: Sequence[Any],
        job_names: Sequence[str] | None = None,
        *shared: Any,
        **also_shared: Any,
    ) -> list[TrainingQueuedJob]:
        """One job for each of `inputs`. The other arguments are those of `submit`, from `retry_config` on."""
        if job_names is not None and len(job_names) != len(inputs):
            raise ValueError(f"there are {len(inputs)} inputs but {len(job_names)} job names")
        names: Sequence[str | None] = job_names or [None] * len(inputs)
        return [self.submit(training_job, each, name, *shared, **also_shared) for each, name in zip(inputs, names)]

    def list_jobs(self, job_name: str | None = None, status: str | None = "RUNNING") -> list[TrainingQueuedJob]:
        """With a name, jobs in any state."""
        wanted = {"filters": [{"name": "JOB_NAME", "values": [job_name]}]} if job_name else given(jobStatus=status)
        jobs = self._session.pages(
            "ListServiceJobs", {"jobQueue": self.queue_name, **wanted}, "jobSummaryList", "batch"
        )
        return [TrainingQueuedJob(job["jobArn"], job["jobName"], self._session) for job in jobs]

    def get_job(self, job_name: str) -> TrainingQueuedJob:
        """The newest of that name."""
        for job in self.list_jobs(job_name):
            if job.job_name == job_name:
                return job
        raise ValueError(f"the queue {self.queue_name} has no job named {job_name}")
