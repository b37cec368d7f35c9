"""AWS Batch's service jobs: a queue in front of the scripted SageMaker."""

import re
import uuid

from beds.aws.model import InvalidRequest
from beds.aws.service import Service
from beds.aws.wire import AwsError, page, present

_LARGEST_PAYLOAD = 10 << 10
# The training job's secondary status to Batch's status, while it lives; all others are RUNNING.
_STATUSES = {"Starting": "SCHEDULED", "Pending": "SCHEDULED", "Downloading": "STARTING"}
_SUMMARY = (
    "jobId",
    "jobName",
    "jobArn",
    "status",
    "statusReason",
    "latestAttempt",
    "shareIdentifier",
    "createdAt",
    "serviceJobType",
)


class ServiceJob:
    """`request` is the submitted body, `payload` its parsed CreateTrainingJob, and `attempts` its TrainingJobs."""

    def __init__(self, call, payload):
        self.call = call
        self.request = call.params
        self.payload = payload
        self.name = self.request["jobName"]
        self.queue = _queue_name(self.request["jobQueue"])
        self.id = str(uuid.uuid4())
        self.arn = call.arn("batch", f"service-job/{self.id}")
        self.status = "RUNNABLE"
        self.reason = None
        self.terminated = False
        self.attempts = []
        self.preempted = []

    def preempt(self):
        """Sends the job back to its queue. Its attempt is then listed only as a preempted one."""
        self.preempted.append(self.attempts.pop())
        self.preempted[-1].enter("Stopped")
        self.status = "RUNNABLE"

    def reach_time_limit(self):
        """What a queue's `jobStateTimeLimitActions` do to a job that has waited too long for its `reason`."""
        self.status, self.terminated = "FAILED", True
        self.reason = f"Terminated by JobStateTimeLimit action due to reason: {self.reason.partition(' ')[0]}"

    @property
    def ended(self):
        return self.status in ("SUCCEEDED", "FAILED")

    def describe(self):
        attempts = [_attempt(training) for training in self.attempts]
        fields = {
            **{key: value for key, value in self.request.items() if key != "clientToken"},
            "jobId": self.id,
            "jobArn": self.arn,
            "jobQueue": self.call.arn("batch", f"job-queue/{self.queue}"),
            "status": self.status,
            "statusReason": self.reason,
            "isTerminated": self.terminated,
            "createdAt": int(self.call.time * 1000),
            "startedAt": attempts[0]["startedAt"] if attempts else None,
            "stoppedAt": attempts[-1].get("stoppedAt") if attempts and self.ended else None,
            "attempts": attempts,
            "latestAttempt": {"serviceResourceId": attempts[-1]["serviceResourceId"]} if attempts else None,
        }
        if preempted := [_attempt(training) for training in reversed(self.preempted)]:
            fields["preemptionSummary"] = {
                "preemptedAttemptCount": len(preempted),
                "recentPreemptedAttempts": preempted,
            }
        return present(fields)


class Batch(Service):
    """Add a queue first. `jobs` maps ids to ServiceJobs. Each attempt is a job of the scripted SageMaker.

    While `hold` is true, jobs stay RUNNABLE. A repeated clientToken is refused, as the API's description says; with
    `refuse_repeats` false it gives the first job again. `timeoutConfig` is recorded but not enforced.
    """

    name = "batch"
    protocol = "rest-json"

    def __init__(self, aws):
        super().__init__(aws)
        self.queues = {}
        self.jobs = {}
        self.hold = False
        self.refuse_repeats = True
        self.page_size = 100

    @property
    def job(self):
        """The only job; it is an error if there are more, or none."""
        assert len(self.jobs) == 1, f"expected one service job, found {len(self.jobs)}"
        return next(iter(self.jobs.values()))

    def add_queue(self, name, fair_share=False):
        self.queues[name] = fair_share

    def on_submit_service_job(self, call):
        request = call.params
        _check_limits(request)
        payload = self.aws.sagemaker.model.decode_json("CreateTrainingJob", request["serviceRequestPayload"])
        if self.queues[self._queue(request["jobQueue"])] != ("shareIdentifier" in request):
            raise _refusal("A shareIdentifier is required by a queue with a fair-share policy, and by no other.")
        token = request.get("clientToken")
        job = next((job for job in self.jobs.values() if token and job.request.get("clientToken") == token), None)
        if job and (self.refuse_repeats or job.request != request):
            raise _refusal("A request with this clientToken was already received.")
        if not job:
            job = ServiceJob(call, payload)
            self.jobs[job.id] = job
            self._advance(job)
        return {"jobId": job.id, "jobName": job.name, "jobArn": job.arn}

    def on_describe_service_job(self, call):
        job = self._named(call)
        if job.attempts:
            job.attempts[-1].observe()
        self._advance(job)
        return job.describe()

    def on_terminate_service_job(self, call):
        job = self._named(call)
        self._advance(job)
        if job.ended or job.terminated:
            return
        job.terminated, job.reason = True, call.params["reason"]
        if job.attempts and not job.attempts[-1].ended:
            self.aws.sagemaker.stop(job.attempts[-1])
        else:
            job.status = "FAILED"

    def on_list_service_jobs(self, call):
        queue = self._queue(call.params.get("jobQueue", ""))
        jobs = [job for job in reversed(self.jobs.values()) if job.queue == queue]
        for job in jobs:
            self._advance(job)
        jobs = [job for job in jobs if _listed(job, call.params)]
        jobs, token = page(jobs, call.params.get("nextToken"), min(call.params.get("maxResults", 100), self.page_size))
        summaries = [{key: value for key, value in job.describe().items() if key in _SUMMARY} for job in jobs]
        return {"jobSummaryList": summaries, "nextToken": token}

    def on_describe_job_queues(self, call):
        names = [_queue_name(queue) for queue in call.params.get("jobQueues", self.queues)]
        return {"jobQueues": [self._describe_queue(call, name) for name in names if name in self.queues]}

    def _describe_queue(self, call, name):
        fields = {
            "jobQueueName": name,
            "jobQueueArn": call.arn("batch", f"job-queue/{name}"),
            "jobQueueType": "SAGEMAKER_TRAINING",
            "state": "ENABLED",
            "status": "VALID",
            "priority": 1,
            "schedulingPolicyArn": call.arn("batch", f"scheduling-policy/{name}") if self.queues[name] else None,
        }
        return present(fields)

    def _queue(self, name_or_arn):
        if _queue_name(name_or_arn) not in self.queues:
            raise _refusal(f"JobQueue {name_or_arn} not found.")
        return _queue_name(name_or_arn)

    def _named(self, call):
        job = self.jobs.get(call.params["jobId"].rpartition("/")[2])
        if not job:
            raise _refusal(f"Job {call.params['jobId']} does not exist.")
        return job

    def _advance(self, job):
        if job.status == "RUNNABLE":
            if not self.hold:
                self._start_attempt(job)
        elif not job.ended:
            _follow_attempt(job)

    def _start_attempt(self, job):
        # Batch does not say how it fits a long name, so a client must never compute this one.
        name = f"AWSBatch{job.name.replace('_', '-')[:23]}{uuid.uuid4().hex}"
        try:
            job.attempts.append(self.aws.sagemaker.create(job.call, job.payload | {"TrainingJobName": name}))
            job.status, job.reason = "SCHEDULED", None
        except AwsError as error:
            job.status, job.reason = "FAILED", f"Received status from SageMaker: {error.message}"


def _follow_attempt(job):
    training = job.attempts[-1]
    if not training.ended:
        job.status = _STATUSES.get(training.secondary_status, "RUNNING")
    elif training.status == "Completed":
        job.status = "SUCCEEDED"
    elif job.terminated:
        job.status = "FAILED"
    else:
        job.reason = _reason(training)
        job.status = "RUNNABLE" if training.status == "Failed" and _may_retry(job) else "FAILED"


def _may_retry(job):
    counted = [training for training in job.attempts if "CapacityError" not in (training.reason or "")]
    if job.attempts[-1] not in counted:
        return True
    strategy = job.request.get("retryStrategy", {"attempts": 1})
    rules = (
        rule for rule in strategy.get("evaluateOnExit", ()) if _matches(job.reason, rule.get("onStatusReason", "*"))
    )
    return len(counted) < strategy["attempts"] and next(rules, {}).get("action", "RETRY").upper() == "RETRY"


def _listed(job, params):
    if not params.get("filters"):
        return job.status == params.get("jobStatus", "RUNNING")
    if len(params["filters"]) > 1:
        raise InvalidRequest("only one filter can be used at a time", "ClientException")
    name, value = params["filters"][0]["name"], params["filters"][0]["values"][0]
    tests = {
        "JOB_NAME": lambda: _matches(job.name.lower(), value.lower()),
        "BEFORE_CREATED_AT": lambda: job.call.time * 1000 < int(value),
        "AFTER_CREATED_AT": lambda: job.call.time * 1000 > int(value),
        "SHARE_IDENTIFIER": lambda: (
            job.request.get("shareIdentifier") == value and params.get("jobStatus", job.status) == job.status
        ),
    }
    return tests[name]()


def _check_limits(request):
    """The limits that the model gives only in prose."""
    strategy = request.get("retryStrategy", {"attempts": 1})
    limits = {
        "jobName is 1-128 letters, digits, - and _": re.fullmatch(r"[\w-]{1,128}", request["jobName"], re.ASCII),
        "the payload is at most 10 KiB": len(request["serviceRequestPayload"].encode()) <= _LARGEST_PAYLOAD,
        "schedulingPriority is 0-9999": 0 <= request.get("schedulingPriority", 0) <= 9999,
        "attempts is 1-10": 1 <= strategy["attempts"] <= 10,
        "evaluateOnExit has at most 5 rules": len(strategy.get("evaluateOnExit", ())) <= 5,
    }
    if broken := [rule for rule, holds in limits.items() if not holds]:
        raise InvalidRequest("; ".join(broken), "ClientException")


def _attempt(training):
    fields = {
        "serviceResourceId": {"name": "TrainingJobArn", "value": training.arn},
        "startedAt": int(training.created * 1000),
        "stoppedAt": int(training.transitions[-1]["StartTime"] * 1000) if training.ended else None,
        "statusReason": _reason(training) if training.ended else None,
    }
    return present(fields)


def _reason(training):
    return f"Received status from SageMaker: {training.reason or training.secondary_status}"


def _matches(text, pattern):
    return text.startswith(pattern[:-1]) if pattern.endswith("*") else text == pattern


def _queue_name(name_or_arn):
    return name_or_arn.rpartition("/")[2]


def _refusal(message):
    return AwsError("ClientException", message)
