"""A tuning job or a transform job. Only SageMaker runs these, and they have no run folder."""

from __future__ import annotations

import time
import warnings
from typing import Any

from sortie._values import given
from sortie.exceptions import CapacityError, SortieError, UnexpectedStatusException, lacked_capacity

_LONGEST_PAUSE = 10.0


def _as_written(message: str) -> str:
    """SageMaker stores control characters in syslog's octal form. The program decodes a training job's log alike."""
    return message.replace("#011", "\t").replace("#015", "\r").replace("#033[", "\x1b[")


class ServiceJob:
    """`kind` is as in the API: `TransformJob`. `sagemaker_session` is a `Session`, whose module imports this one."""

    def __init__(self, sagemaker_session: Any, kind: str, job_name: str, log_group: str | None = None) -> None:
        self.sagemaker_session = sagemaker_session
        self.name = self.job_name = job_name
        self._kind = kind
        self._log_group = log_group

    def describe(self) -> dict[str, Any]:
        return self._call("Describe")

    def stop(self) -> None:
        """Stopping a job that has ended does nothing."""
        try:
            self._call("Stop")
        except SortieError as error:
            if error.service_code != "ValidationException" or self._status_in(self.describe()) == "InProgress":
                raise

    def wait(self, logs: bool = True) -> dict[str, Any]:
        """The description at its end. Ctrl-C leaves the job running."""
        tokens: dict[str, str] = {}
        pause = 0.1
        while True:
            description = self.describe()
            if logs and self._log_group:
                self._print_new_lines(tokens)
            if self._status_in(description) not in ("InProgress", "Stopping"):
                self._raise_if_failed(description)
                return description
            time.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE)

    def _call(self, verb: str) -> dict[str, Any]:
        return dict(self.sagemaker_session.call(verb + self._kind, {f"{self._kind}Name": self.name}))

    def _status_in(self, description: dict[str, Any]) -> str:
        return str(description[f"{self._kind}Status"])

    def _raise_if_failed(self, description: dict[str, Any]) -> None:
        status, reason = self._status_in(description), description.get("FailureReason")
        if status == "Stopped":
            warnings.warn(f"the job {self.name} was stopped, so its results may be incomplete", stacklevel=4)
        elif status != "Completed":
            kind = CapacityError if lacked_capacity(reason) else UnexpectedStatusException
            raise kind(f"the job {self.name} {status.lower()}: {reason}", ["Completed", "Stopped"], status)

    def _print_new_lines(self, tokens: dict[str, str]) -> None:
        session, group = self.sagemaker_session, {"logGroupName": self._log_group}
        question = group | {"logStreamNamePrefix": f"{self.name}/"}
        try:
            streams = list(session.pages("DescribeLogStreams", question, "logStreams", service="logs"))
        except SortieError as error:
            if error.service_code != "ResourceNotFoundException":  # The account's first job makes the group.
                raise
            return
        for name in (stream["logStreamName"] for stream in streams):
            token = ""
            while token != tokens.get(name):  # At the end, the service gives back the token that it was sent.
                token = tokens.get(name, "")
                question = group | given(logStreamName=name, startFromHead=True, nextToken=token or None)
                page = session.call("GetLogEvents", question, service="logs")
                print("".join(f"{_as_written(event['message'])}\n" for event in page["events"]), end="", flush=True)
                tokens[name] = page["nextForwardToken"]
