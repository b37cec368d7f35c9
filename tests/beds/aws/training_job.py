"""One SageMaker training job, and the script of states that it follows."""

import io
import math
import tarfile
import threading
import time
from dataclasses import dataclass

from beds.aws.wire import present

# Secondary status to status; all others are InProgress.
_STATUSES = {
    "Completed": "Completed",
    "Failed": "Failed",
    "Stopping": "Stopping",
    "Stopped": "Stopped",
    "MaxRuntimeExceeded": "Stopped",
    "MaxWaitTimeExceeded": "Stopped",
}
_MESSAGES = {
    "Starting": "Preparing the instances for training",
    "Pending": "Training job waiting for capacity",
    "Downloading": "Downloading input data",
    "Training": "Training image download completed. Training in progress.",
    "Uploading": "Uploading generated training model",
    "Completed": "Training job completed",
    "Failed": "Training job failed",
}


@dataclass
class Step:
    """A secondary status. It lasts until it has been described once and `seconds` have passed; the last one stays.

    `reason` becomes the FailureReason, and `logs` go to the first host's stream as the step begins.
    """

    status: str
    message: str | None = None
    reason: str | None = None
    logs: tuple = ()
    seconds: float = 0


class TrainingJob:
    """`request` is the body that created it. `extra` is merged over what Describe says."""

    def __init__(self, aws, request, arn, script):
        self.request = request
        self.name = request["TrainingJobName"]
        self.arn = arn
        self.extra = {}
        self.reason = None
        self.created = time.time()
        self.transitions = []
        self.stop_requested = threading.Event()
        self._aws = aws
        self.follow(script)

    @property
    def secondary_status(self):
        return self.transitions[-1]["Status"]

    @property
    def status(self):
        return _STATUSES.get(self.secondary_status, "InProgress")

    @property
    def ended(self):
        return self.status not in ("InProgress", "Stopping")

    @property
    def groups(self):
        """The instance groups; an ordinary job has one."""
        resources = self.request.get("ResourceConfig", {})
        return resources.get("InstanceGroups") or [
            {"InstanceGroupName": "homogeneousCluster", "InstanceCount": 1, **resources}
        ]

    @property
    def output_uri(self):
        return f"{self.request['OutputDataConfig']['S3OutputPath'].rstrip('/')}/{self.name}/output"

    def follow(self, script):
        """Begins a new script now: a list of Steps, or of their statuses."""
        with self._aws.lock:
            step, *self._script = [Step(step) if isinstance(step, str) else step for step in script]
            now = time.time()
            if self.transitions:
                self.transitions[-1]["EndTime"] = now
            message = step.message or _MESSAGES.get(step.status, step.status)
            self.transitions.append({"Status": step.status, "StartTime": now, "StatusMessage": message})
            self.reason = step.reason and step.reason[:1024]
            self._seen, self._lasts_until = False, now + step.seconds
            if step.logs:
                self.log(*step.logs)

    def enter(self, status, **details):
        """Moves to one status and stays there."""
        self.follow([Step(status, **details)])

    def log(self, *lines, host=1):
        self._aws.cloudwatch.put(self.stream(host), *lines)

    def stream(self, host=1):
        return f"{self.name}/algo-{host}-{int(self.created)}"

    def save(self, **archives):
        """`save(model={"model.pt": b"..."}, output={...})` uploads results. A value is text, bytes or a Path."""
        for name, files in archives.items():
            if self.request["OutputDataConfig"].get("CompressionType") == "NONE":
                for path, content in files.items():
                    self._aws.s3.put(f"{self.output_uri}/{name}/{path}", _bytes(content))
            elif files:
                self._aws.s3.put(f"{self.output_uri}/{name}.tar.gz", _archive(files))

    def observe(self):
        """Someone is looking: takes the script's next step if it is due."""
        if self._script and self._seen and time.time() >= self._lasts_until:
            self.follow(self._script)
        self._seen = True

    def describe(self):
        began = next(
            (step["StartTime"] for step in self.transitions if step["Status"] not in ("Starting", "Pending")), None
        )
        fields = {
            **{key: value for key, value in self.request.items() if key != "Tags"},
            "TrainingJobArn": self.arn,
            "TrainingJobStatus": self.status,
            "SecondaryStatus": self.secondary_status,
            "SecondaryStatusTransitions": [dict(step) for step in self.transitions],
            "FailureReason": self.reason,
            "CreationTime": self.created,
            "LastModifiedTime": self.transitions[-1]["StartTime"],
            "TrainingStartTime": began,
        }
        if self.ended:
            end = fields["LastModifiedTime"]
            seconds = max(math.ceil(end - began), 1)
            packed = self.request["OutputDataConfig"].get("CompressionType") != "NONE"
            fields["ModelArtifacts"] = {"S3ModelArtifacts": f"{self.output_uri}/model{'.tar.gz' if packed else ''}"}
            fields.update(TrainingEndTime=end, TrainingTimeInSeconds=seconds, BillableTimeInSeconds=seconds)
        return present(fields | self.extra)


def _bytes(content):
    if isinstance(content, str):
        return content.encode()
    return content if isinstance(content, bytes) else content.read_bytes()


def _archive(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as tar:
        for path, content in files.items():
            data = _bytes(content)
            member = tarfile.TarInfo(path)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return packed.getvalue()
