"""SageMaker's training calls."""

from collections import Counter

from beds.aws.hosting import Hosting
from beds.aws.model import InvalidRequest
from beds.aws.training_job import TrainingJob
from beds.aws.wire import ACCOUNT, REGION, AwsError, page

_SUMMARY = (
    "TrainingJobName",
    "TrainingJobArn",
    "CreationTime",
    "TrainingEndTime",
    "TrainingJobStatus",
    "SecondaryStatus",
)
_SORT_KEYS = {"Name": "name", "CreationTime": "created", "Status": "status"}


class SageMaker(Hosting):
    """`jobs` maps names to TrainingJobs. A new job follows the first of `next_scripts` if there is one, else `script`.

    After `aws.use_docker`, jobs really run instead, but for those that `next_scripts` covers.
    """

    def __init__(self, aws):
        super().__init__(aws)
        self.jobs = {}
        self.script = ["Completed"]
        self.next_scripts = []
        self.containers = None
        self.debugger_closed = False  # as for an account that was opened after July 2026
        self.page_size = 100

    @property
    def job(self):
        """The only job; it is an error if there are more, or none."""
        assert len(self.jobs) == 1, f"expected one training job, found {list(self.jobs)}"
        return next(iter(self.jobs.values()))

    def add_job(self, name, script=("Completed",), **request):
        """A job that someone else started."""
        request = minimal_request(name, self.aws.role) | request
        self.jobs[name] = TrainingJob(
            self.aws, request, f"arn:aws:sagemaker:{REGION}:{ACCOUNT}:training-job/{name}", script
        )
        return self.jobs[name]

    def create(self, call, request):
        name = request["TrainingJobName"]
        arn = call.arn("sagemaker", f"training-job/{name}")
        if name in self.jobs:
            raise AwsError("ResourceInUse", f"A training job with this name already exists ({arn})")
        if self.debugger_closed and _uses_debugger(request):
            raise AwsError("ValidationException", "SageMaker Debugger is in maintenance mode.")
        _check_channels(request)
        job = TrainingJob(self.aws, request, arn, ["Starting"])
        self._check_quotas(job)
        self.jobs[name] = job
        if self.containers and not self.next_scripts:
            self.containers.start(job)
        else:
            job.transitions.clear()
            job.follow(self.next_scripts.pop(0) if self.next_scripts else self.script)
        return job

    def stop(self, job):
        really_runs = self.containers and self.containers.runs(job)
        job.follow(["Stopping"] if really_runs else ["Stopping", "Stopped"])
        job.stop_requested.set()

    def on_create_training_job(self, call):
        return {"TrainingJobArn": self.create(call, call.params).arn}

    def on_describe_training_job(self, call):
        job = self._named(call)
        job.observe()
        return job.describe()

    def on_stop_training_job(self, call):
        job = self._named(call)
        if job.ended:
            raise AwsError(
                "ValidationException", f"The request was rejected because the training job is in status {job.status}."
            )
        if job.status != "Stopping":
            self.stop(job)

    def on_list_training_jobs(self, call):
        params = call.params
        after, before = params.get("CreationTimeAfter", 0), params.get("CreationTimeBefore", float("inf"))
        jobs = [
            job
            for job in self.jobs.values()
            if params.get("NameContains", "") in job.name and after < job.created < before
        ]
        key = _SORT_KEYS[params.get("SortBy", "CreationTime")]
        jobs.sort(key=lambda job: getattr(job, key), reverse=params.get("SortOrder") == "Descending")
        jobs, token = page(jobs, params.get("NextToken"), min(params.get("MaxResults", 10), self.page_size))
        # SageMaker filters by status after paging, so a page may be empty.
        described = [job.describe() for job in jobs if params.get("StatusEquals", job.status) == job.status]
        summaries = [{key: job[key] for key in _SUMMARY if key in job} for job in described]
        return {"TrainingJobSummaries": summaries, "NextToken": token}

    def on_list_tags(self, call):
        job = self._existing(call.params["ResourceArn"].rpartition("/")[2])
        return {"Tags": job.request.get("Tags", [])}

    def _named(self, call):
        return self._existing(call.params["TrainingJobName"])

    def _existing(self, name):
        if name not in self.jobs:
            raise AwsError("ValidationException", "Requested resource not found.")
        return self.jobs[name]

    def _check_quotas(self, job):
        for quota, wanted in _usage(job).items():
            limit = self.aws.quotas.limit(quota)
            used = sum(_usage(other)[quota] for other in self.jobs.values() if not other.ended)
            if limit is not None and used + wanted > limit:
                raise AwsError(
                    "ResourceLimitExceeded",
                    f"The account-level service limit '{quota}' is {limit} Instances, with current utilization of "
                    f"{used} Instances and a request delta of {wanted} Instances.",
                )


def minimal_request(name, role):
    return {
        "TrainingJobName": name,
        "RoleArn": role,
        "AlgorithmSpecification": {"TrainingImage": "bed.test/base:1", "TrainingInputMode": "File"},
        "OutputDataConfig": {"S3OutputPath": "s3://results/"},
        "ResourceConfig": {"InstanceType": "ml.m5.large", "InstanceCount": 1, "VolumeSizeInGB": 30},
        "StoppingCondition": {"MaxRuntimeInSeconds": 86400},
    }


def _uses_debugger(request):
    profiles = "ProfilerConfig" in request and not request["ProfilerConfig"].get("DisableProfiler")
    return profiles or bool({"DebugHookConfig", "DebugRuleConfigurations", "ProfilerRuleConfigurations"} & set(request))


def _check_channels(request):
    sources = [channel["DataSource"].get("S3DataSource") for channel in request.get("InputDataConfig", [])]
    if len({bool(source.get("InstanceGroupNames")) for source in sources if source}) > 1:
        raise InvalidRequest("some channels name instance groups, and others do not", "ValidationException")


def _usage(job):
    kind = "spot training" if job.request.get("EnableManagedSpotTraining") else "training"
    usage = Counter()
    for group in job.groups:
        usage[f"{group.get('InstanceType')} for {kind} job usage"] += group["InstanceCount"]
        usage[f"Number of instances across all {kind} jobs"] += group["InstanceCount"]
    return usage
