"""SageMaker's hyperparameter tuning jobs. A part of `SageMaker`."""

import copy
import time

from beds.aws.service import Service
from beds.aws.wire import AwsError, page


class Tuning(Service):
    """`tuning_jobs` maps names to descriptions. A new one takes its statuses from `tuning_script`, one for each
    Describe, and keeps the last. All its training jobs exist at once, and each scores better than the one before.
    """

    def __init__(self, aws):
        super().__init__(aws)
        self.tuning_jobs = {}
        self.tuning_script = ["Completed"]
        self.tuning_failure = "No training job succeeded."
        self._tuning_statuses, self._tuned = {}, {}

    def on_create_hyper_parameter_tuning_job(self, call):
        name = call.params["HyperParameterTuningJobName"]
        if name in self.tuning_jobs:
            raise AwsError("ResourceInUse", f"A tuning job with the name {name} already exists.")
        arn = {"HyperParameterTuningJobArn": call.arn("sagemaker", f"hyper-parameter-tuning-job/{name}")}
        count = call.params["HyperParameterTuningJobConfig"]["ResourceLimits"].get("MaxNumberOfTrainingJobs", 1)
        description = copy.deepcopy({key: value for key, value in call.params.items() if key != "Tags"})
        objective = description["HyperParameterTuningJobConfig"]["HyperParameterTuningJobObjective"]["MetricName"]
        description["TrainingJobDefinition"]["StaticHyperParameters"]["_tuning_objective_metric"] = objective
        self._tuned[name] = [self._add_tuned_job(description, index) for index in range(count)]
        self._tuning_statuses[name] = list(self.tuning_script)
        self.tuning_jobs[name] = description | arn | {"CreationTime": time.time()}
        return arn

    def on_describe_hyper_parameter_tuning_job(self, call):
        name = self._tuning_name(call)
        statuses = self._tuning_statuses[name]
        status = statuses.pop(0) if len(statuses) > 1 else statuses[0]
        return self.tuning_jobs[name] | {
            "HyperParameterTuningJobStatus": status,
            "TrainingJobStatusCounters": {"Completed": len(self._tuned[name])},
            "BestTrainingJob": self._tuned[name][-1] if status == "Completed" else None,
            "FailureReason": self.tuning_failure if status == "Failed" else None,
        }

    def on_stop_hyper_parameter_tuning_job(self, call):
        name = self._tuning_name(call)
        if self._tuning_statuses[name][0] != "InProgress":
            raise AwsError("ValidationException", "The tuning job is not in progress.")
        self._tuning_statuses[name] = ["Stopping", "Stopped"]

    def on_list_training_jobs_for_hyper_parameter_tuning_job(self, call):
        size = min(call.params.get("MaxResults", 10), self.page_size)
        summaries, token = page(self._tuned[self._tuning_name(call)], call.params.get("NextToken"), size)
        return {"TrainingJobSummaries": summaries, "NextToken": token}

    def _tuning_name(self, call):
        if (name := call.params["HyperParameterTuningJobName"]) not in self.tuning_jobs:
            raise AwsError("ResourceNotFound", f"Amazon SageMaker can't find a tuning job called {name}.")
        return name

    def _add_tuned_job(self, description, index):
        definition, ranges = (
            description["TrainingJobDefinition"],
            description["HyperParameterTuningJobConfig"]["ParameterRanges"],
        )
        objective = definition["StaticHyperParameters"]["_tuning_objective_metric"]
        tuned = {each["Name"]: _value_of(each, index) for of_a_kind in ranges.values() for each in of_a_kind}
        job = self.add_job(
            f"{description['HyperParameterTuningJobName']}-{index + 1:03}",
            HyperParameters=definition["StaticHyperParameters"] | tuned,
            OutputDataConfig={"KmsKeyId": ""} | definition["OutputDataConfig"],
            **{key: definition[key] for key in ("AlgorithmSpecification", "RoleArn")},
        )
        return {
            "TrainingJobName": job.name,
            "TrainingJobArn": job.arn,
            "TrainingJobStatus": "Completed",
            "CreationTime": 1_800_000_000,
            "TrainingStartTime": 1_800_000_000,
            "TrainingEndTime": 1_800_000_060 + index,
            "TunedHyperParameters": tuned,
            "FinalHyperParameterTuningJobObjectiveMetric": {"MetricName": objective, "Value": index / 4},
        }


def _value_of(tuned, index):
    values = tuned.get("Values") or [tuned[key] for key in ("MinValue", "MaxValue", "ValueHint") if key in tuned]
    return values[index % len(values)]
