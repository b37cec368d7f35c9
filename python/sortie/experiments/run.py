"""A run of SageMaker Experiments. During a trial away from AWS it records nothing there."""

from __future__ import annotations

import math
import mimetypes
import numbers
import os
import time
import warnings
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from sortie import _launch
from sortie._shapes import Tags, tag_list
from sortie._values import given
from sortie.exceptions import Finding, Refused, SortieError
from sortie.session import Session
from sortie.utils import unique_name_from_base

_LONGEST_NAME = 59  # Half of a trial component's name.
_METRICS_IN_A_CALL = 10
_RUN_TAG = {"sagemaker:trial-component-source": "run"}

_entered: list[Run] = []


class Run:
    """Jobs that start inside `with Run(...)` belong to it."""

    log_confusion_matrix = log_precision_recall = log_roc_curve = Refused("a run's charts")

    def __init__(
        self,
        experiment_name: str,
        run_name: str | None = None,
        experiment_display_name: str | None = None,
        run_display_name: str | None = None,
        tags: Tags = None,
        sagemaker_session: Session | None = None,
        artifact_bucket: str | None = None,
        artifact_prefix: str | None = None,
    ) -> None:
        self.experiment_name = experiment_name.lower()
        self.run_name = (run_name or unique_name_from_base("sagemaker-run")).lower()
        if max(len(self.experiment_name), len(self.run_name)) > _LONGEST_NAME:
            raise ValueError(f"experiment_name and run_name may each have {_LONGEST_NAME} characters")
        self.run_group_name = f"Default-Run-Group-{self.experiment_name}"
        self._name = f"{self.experiment_name}-{self.run_name}"
        self._session = sagemaker_session or Session()
        self._bucket = artifact_bucket
        self._prefix = "trial-component-artifacts" if artifact_prefix is None else artifact_prefix
        self._is_on_aws = not _launch.redirection.is_a_trial()
        self._is_loaded = False
        self._metrics: list[dict[str, Any]] = []
        self._component: dict[str, Any] = {"Parameters": {}, "InputArtifacts": {}, "OutputArtifacts": {}}
        if self._is_on_aws:
            self._register(experiment_display_name, run_display_name, tags)

    @property
    def experiment_config(self) -> dict[str, str]:
        return {"ExperimentName": self.experiment_name, "TrialName": self.run_group_name, "RunName": self._name}

    def __enter__(self) -> Run:
        if _entered and not self._is_loaded:
            raise RuntimeError("one `with Run(...)` cannot be inside another")
        self._is_loaded = False
        self._component.setdefault("StartTime", time.time())
        self._component["Status"] = {"PrimaryStatus": "InProgress", "Message": "Within a run context"}
        self._save()
        _entered.append(self)
        self._claim_jobs()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        _entered.pop()
        self._claim_jobs()
        failed = {"PrimaryStatus": "Failed", "Message": " ".join(str(error).split())[:1024]}
        self._component |= {"EndTime": time.time(), "Status": failed if error else {"PrimaryStatus": "Completed"}}
        self.close()

    def log_parameter(self, name: str, value: str | float) -> None:
        if not isinstance(value, numbers.Real):
            self._component["Parameters"][name] = {"StringValue": str(value)}
        elif _is_finite(name, float(value)):
            self._component["Parameters"][name] = {"NumberValue": float(value)}

    def log_parameters(self, parameters: Mapping[str, str | float]) -> None:
        for name, value in parameters.items():
            self.log_parameter(name, value)

    def log_metric(
        self, name: str, value: float, timestamp: datetime | float | None = None, step: int | None = None
    ) -> None:
        if _is_finite(name, float(value)):
            seconds = timestamp.timestamp() if isinstance(timestamp, datetime) else timestamp or time.time()
            self._metrics.append(given(MetricName=name, Value=float(value), Timestamp=int(seconds), Step=step))
        if len(self._metrics) >= _METRICS_IN_A_CALL:
            self._send_metrics()

    def log_artifact(self, name: str, value: str, media_type: str | None = None, is_output: bool = True) -> None:
        artifacts = self._component["OutputArtifacts" if is_output else "InputArtifacts"]
        artifacts[name] = given(Value=value, MediaType=media_type)

    def log_file(
        self,
        file_path: str,
        name: str | None = None,
        media_type: str | None = None,
        is_output: bool = True,
        extra_args: Mapping[str, str] | None = None,
    ) -> None:
        place = path = os.path.expanduser(file_path)
        if not os.path.isfile(path):
            raise ValueError(f"there is no file {file_path}")
        if self._is_on_aws:
            place = self._session.upload_data(path, self._bucket, f"{self._prefix}/{self._name}", None, extra_args)
        self.log_artifact(name or os.path.basename(path), place, media_type or mimetypes.guess_type(path)[0], is_output)

    def close(self) -> None:
        try:
            self._save()
        finally:
            self._send_metrics()

    def _claim_jobs(self) -> None:
        _launch.current_experiment = _entered[-1].experiment_config if _entered and self._is_on_aws else None

    def _register(self, experiment_display_name: str | None, display_name: str | None, tags: Tags) -> None:
        self._ensure("Experiment", self.experiment_name, DisplayName=experiment_display_name, Tags=tag_list(tags))
        self._ensure("Trial", self.run_group_name, ExperimentName=self.experiment_name, Tags=tag_list(tags))
        found = self._ensure("TrialComponent", self._name, DisplayName=display_name, Tags=tag_list(tags, _RUN_TAG))
        self._component |= {
            name: found[name] for name in (*self._component, "DisplayName", "StartTime", "EndTime") if name in found
        }
        wanted = {"TrialComponentName": self._name, "Parents.TrialName": self.run_group_name}
        filters = [{"Name": name, "Operator": "Equals", "Value": value} for name, value in wanted.items()]
        search = {"Resource": "ExperimentTrialComponent", "SearchExpression": {"Filters": filters}}
        if not self._session.call("Search", search)["Results"]:
            link = {"TrialName": self.run_group_name, "TrialComponentName": self._name}
            self._session.call("AssociateTrialComponent", link)

    def _ensure(self, kind: str, name: str, **fields: Any) -> dict[str, Any]:
        """Creates it, or describes the one that exists. So the call may be sent twice."""
        request = {f"{kind}Name": name, **given(**fields)}
        try:
            self._session.call(f"Create{kind}", request)
        except SortieError as error:
            if error.service_code != "ValidationException" or "already exists" not in str(error):
                raise
            return self._session.call(f"Describe{kind}", {f"{kind}Name": name})
        return request

    def _save(self) -> None:
        if self._is_on_aws:
            self._session.call("UpdateTrialComponent", {"TrialComponentName": self._name, **self._component})

    def _send_metrics(self) -> None:
        batch, self._metrics = self._metrics, []
        if not (batch and self._is_on_aws):
            return
        answer = self._session.ask("put-metrics", input={"TrialComponentName": self._name, "MetricData": batch})
        if errors := answer.get("Errors"):
            message = f"SageMaker refused {len(errors)} of the run's readings: {errors[0].get('Code')}"
            raise SortieError([Finding("error", "experiment.metric-refused", message)])


def _is_finite(name: str, value: float) -> bool:
    if not math.isfinite(value):
        warnings.warn(f"{name} is {value}, which SageMaker cannot record", stacklevel=3)
    return math.isfinite(value)


def load_run(
    run_name: str | None = None,
    experiment_name: str | None = None,
    sagemaker_session: Session | None = None,
    **of_run: Any,
) -> Run:
    """The run of that name, or else the one that the script is inside."""
    if run_name and experiment_name:
        run = Run(experiment_name, run_name, sagemaker_session=sagemaker_session, **of_run)
    elif _entered and not (run_name or experiment_name):
        run = _entered[-1]
    else:
        raise ValueError("outside `with Run(...)`, give both run_name and experiment_name")
    run._is_loaded = True
    return run
