"""Tables of what jobs and experiments have recorded. `dataframe` needs pandas."""

from __future__ import annotations

import abc
import contextlib
import os
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from importlib import import_module
from typing import Any

from sortie._training_job import TrainingJob
from sortie._values import given
from sortie.session import Session


class AnalyticsMetricsBase(abc.ABC):
    def __init__(self, name: str | None, sagemaker_session: Session | None) -> None:
        self.name = name
        self._session = sagemaker_session or Session()
        self._known_rows: list[dict[str, Any]] | None = None

    def dataframe(self, force_refresh: bool = False) -> Any:
        if force_refresh or self._known_rows is None:
            self._known_rows = self._rows()
        return import_module("pandas").DataFrame(self._known_rows)

    def export_csv(self, filename: str | os.PathLike[str]) -> None:
        self.dataframe().to_csv(filename)

    def clear_cache(self) -> None:
        self._known_rows = None

    @abc.abstractmethod
    def _rows(self) -> list[dict[str, Any]]: ...


class HyperparameterTuningJobAnalytics(AnalyticsMetricsBase):
    """A row for each training job."""

    def __init__(self, hyperparameter_tuning_job_name: str, sagemaker_session: Session | None = None) -> None:
        super().__init__(hyperparameter_tuning_job_name, sagemaker_session)

    def description(self, force_refresh: bool = False) -> dict[str, Any]:
        return self._session.describe_tuning_job(str(self.name))

    @property
    def tuning_ranges(self) -> dict[str, Any]:
        ranges = self.description()["HyperParameterTuningJobConfig"]["ParameterRanges"]
        return {each["Name"]: each for of_a_kind in ranges.values() for each in of_a_kind}

    def training_job_summaries(self, force_refresh: bool = False) -> list[dict[str, Any]]:
        question = {"HyperParameterTuningJobName": self.name, "MaxResults": 100}
        return list(self._session.pages("ListTrainingJobsForHyperParameterTuningJob", question, "TrainingJobSummaries"))

    def _rows(self) -> list[dict[str, Any]]:
        return [_row_of_job(job) for job in self.training_job_summaries()]


def _row_of_job(job: Mapping[str, Any]) -> dict[str, Any]:
    row = dict(job["TunedHyperParameters"])
    for name, value in row.items():
        with contextlib.suppress(ValueError):
            row[name] = float(value)
    start, end = job.get("TrainingStartTime"), job.get("TrainingEndTime")
    row |= {name: job[name] for name in ("TrainingJobName", "TrainingJobStatus")}
    row["FinalObjectiveValue"] = job.get("FinalHyperParameterTuningJobObjectiveMetric", {}).get("Value")
    return row | {
        "TrainingStartTime": start,
        "TrainingEndTime": end,
        **given(
            TrainingElapsedTimeSeconds=(end - start).total_seconds() if start and end else None,
            TrainingJobDefinitionName=job.get("TrainingJobDefinitionName"),
        ),
    }


class TrainingJobAnalytics(AnalyticsMetricsBase):
    """A row for each metric and period. The readings are those of `sortie metrics`, so any back end has them."""

    def __init__(
        self,
        training_job_name: str,
        metric_names: Sequence[str] | None = None,
        sagemaker_session: Session | None = None,
        start_time: datetime | None = None,
        end_time: datetime | None = None,
        period: int | None = None,
    ) -> None:
        super().__init__(training_job_name, sagemaker_session)
        self._metric_names = metric_names
        self._start = start_time.timestamp() if start_time else 0
        self._end = end_time.timestamp() if end_time else float("inf")
        self._period = period or 60

    def _rows(self) -> list[dict[str, Any]]:
        job = TrainingJob(self._session, str(self.name))
        definitions = job.describe().get("AlgorithmSpecification", {}).get("MetricDefinitions", ())
        readings = job.run.metrics(define={each["Name"]: each["Regex"] for each in definitions})
        rows = []
        for name in self._metric_names or readings:
            periods: dict[float, list[float]] = {}
            for reading in readings.get(name, ()):
                time = reading["time"] or 0
                if self._start <= time < self._end:
                    periods.setdefault(time // self._period * self._period, []).append(reading["value"])
            first = min(periods, default=0)
            for start, values in sorted(periods.items()):
                rows.append({"timestamp": start - first, "metric_name": name, "value": sum(values) / len(values)})
        return rows


class ExperimentAnalytics(AnalyticsMetricsBase):
    """A row for each trial component."""

    def __init__(
        self,
        experiment_name: str | None = None,
        search_expression: Mapping[str, Any] | None = None,
        sort_by: str | None = None,
        sort_order: str | None = None,
        metric_names: Collection[str] | None = None,
        parameter_names: Collection[str] | None = None,
        sagemaker_session: Session | None = None,
        input_artifact_names: Collection[str] | None = None,
        output_artifact_names: Collection[str] | None = None,
    ) -> None:
        if not experiment_name and not search_expression:
            raise ValueError("give experiment_name or search_expression")
        super().__init__(experiment_name, sagemaker_session)
        expression = dict(search_expression or {})
        if experiment_name:
            own = {"Name": "Parents.ExperimentName", "Operator": "Equals", "Value": experiment_name}
            expression["Filters"] = [*(expression.get("Filters") or ()), own]
        self._question = given(
            Resource="ExperimentTrialComponent", SearchExpression=expression, SortBy=sort_by, SortOrder=sort_order
        )
        self._wanted = {
            "Parameters": parameter_names,
            "Metrics": metric_names,
            "InputArtifacts": input_artifact_names,
            "OutputArtifacts": output_artifact_names,
        }

    def _rows(self) -> list[dict[str, Any]]:
        return [self._row(each["TrialComponent"]) for each in self._session.pages("Search", self._question, "Results")]

    def _row(self, component: Mapping[str, Any]) -> dict[str, Any]:
        def wanted(part: str, named: Mapping[str, Any]) -> list[tuple[str, Any]]:
            return [(name, each) for name, each in named.items() if name in (self._wanted[part] or named)]

        def in_order(part: str) -> list[tuple[str, Any]]:
            return wanted(part, dict(sorted(component.get(part, {}).items())))

        row = {name: component.get(name, "") for name in ("TrialComponentName", "DisplayName")}
        row |= given(SourceArn=component.get("Source", {}).get("SourceArn"))
        row |= {name: each.get("NumberValue", each.get("StringValue")) for name, each in in_order("Parameters")}
        for name, each in wanted("Metrics", {each["MetricName"]: each for each in component.get("Metrics", ())}):
            statistics = ("Min", "Max", "Avg", "StdDev", "Last", "Count")
            row |= {f"{name} - {statistic}": each[statistic] for statistic in statistics if statistic in each}
        for name, each in (*in_order("InputArtifacts"), *in_order("OutputArtifacts")):
            row |= {f"{name} - {field}": each.get(field) for field in ("MediaType", "Value")}
        parents = component.get("Parents", ())
        return row | {f"{kind}s": [each[f"{kind}Name"] for each in parents] for kind in ("Trial", "Experiment")}
