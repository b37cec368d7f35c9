"""`sagemaker.core.resources` of version 3 of the SDK: its training job."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from sortie import _training_job
from sortie._shapes import camel_case
from sortie._values import given
from sortie.exceptions import Refused, refuse_names
from sortie.session import Session

refuse_names(globals(), "Endpoint", "EndpointConfig", "InferenceComponent", "Model", "ProcessingJob")


class TrainingJob(_training_job.TrainingJob):
    create = Refused("TrainingJob.create, in whose place there is ModelTrainer")

    @classmethod
    def get(cls, training_job_name: str, session: Any = None, region: str | None = None) -> TrainingJob:
        job = cls(_session_for(session, region), training_job_name)
        job.refresh()
        return job

    @classmethod
    def get_all(cls, *, session: Any = None, region: str | None = None, **filters: Any) -> Iterator[TrainingJob]:
        """`filters` are those of ListTrainingJobs, such as `name_contains` and `status_equals`."""
        ours = _session_for(session, region)
        question = {camel_case(name): value for name, value in given(**filters).items()}
        for summary in ours.pages("ListTrainingJobs", question, "TrainingJobSummaries"):
            yield cls(ours, summary["TrainingJobName"])

    def wait(self, poll: int = 5, timeout: None = None, logs: bool | str = False) -> None:  # type: ignore[override]
        super().wait(logs, timeout=timeout)


def _session_for(session: Any, region: str | None) -> Session:
    """`session` may be boto3's."""
    return (session if isinstance(session, Session) else Session(session)).at(given(region=region))
