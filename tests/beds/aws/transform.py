"""SageMaker's batch transform jobs. A part of `SageMaker`."""

import time

from beds.aws.service import Service
from beds.aws.wire import AwsError


class Transforms(Service):
    """`transform_jobs` maps names to descriptions. A new one logs a line, takes its statuses from `transform_script`,
    one for each Describe, and keeps the last.
    """

    def __init__(self, aws):
        super().__init__(aws)
        self.transform_jobs = {}
        self.transform_script = ["Completed"]
        self.transform_failure = "AlgorithmError: See job logs for more information"
        self._transform_statuses = {}

    def on_create_transform_job(self, call):
        name = call.params["TransformJobName"]
        if name in self.transform_jobs:
            raise AwsError("ResourceInUse", f"Job name must be unique, and a job with the name {name} already exists.")
        self._hosted("Model", call.params)
        arn = {"TransformJobArn": call.arn("sagemaker", f"transform-job/{name}")}
        self._transform_statuses[name] = list(self.transform_script)
        self.transform_jobs[name] = {key: value for key, value in call.params.items() if key != "Tags"} | arn
        self.transform_jobs[name]["CreationTime"] = time.time()
        self.aws.cloudwatch.put(f"{name}/i-1", f"transforming for {name}", group="/aws/sagemaker/TransformJobs")
        return arn

    def on_describe_transform_job(self, call):
        name = self._transform_name(call)
        statuses = self._transform_statuses[name]
        status = statuses.pop(0) if len(statuses) > 1 else statuses[0]
        reason = self.transform_failure if status == "Failed" else None
        return self.transform_jobs[name] | {"TransformJobStatus": status, "FailureReason": reason}

    def on_stop_transform_job(self, call):
        name = self._transform_name(call)
        if self._transform_statuses[name][0] != "InProgress":
            raise AwsError("ValidationException", "The transform job is not in progress.")
        self._transform_statuses[name] = ["Stopping", "Stopped"]

    def _transform_name(self, call):
        if (name := call.params["TransformJobName"]) not in self.transform_jobs:
            raise AwsError("ValidationException", f"Could not find requested job with name {name}")
        return name
