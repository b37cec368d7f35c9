"""CloudWatch Logs: reading the streams of training jobs."""

import re
import time

from beds.aws.model import InvalidRequest
from beds.aws.service import Service
from beds.aws.wire import AwsError, page

TRAINING_GROUP = "/aws/sagemaker/TrainingJobs"


class CloudWatchLogs(Service):
    """A group exists from its first line on. `page_size` bounds the events, and the streams, in one reply."""

    name = "logs"
    target = "Logs_20140328"

    def __init__(self, aws):
        super().__init__(aws)
        self.groups = {}
        self.page_size = 10000

    def put(self, stream, *lines, group=TRAINING_GROUP, age=0):
        """Adds lines that were printed `age` seconds ago. None for a line is an empty page with a new token."""
        now = int((time.time() - age) * 1000)
        events = [None if line is None else {"timestamp": now, "message": line, "ingestionTime": now} for line in lines]
        with self.aws.lock:
            self.groups.setdefault(group, {}).setdefault(stream, []).extend(events)

    def print(self, stream, text, group=TRAINING_GROUP):
        """Adds a script's output as SageMaker stores it: by lines, with control characters in syslog's octal form."""
        lines = text.removesuffix("\n").split("\n")
        self.put(
            stream,
            *(re.sub(r"[\x00-\x1f]", lambda found: f"#{ord(found[0]):03o}", line) for line in lines),
            group=group,
        )

    def on_describe_log_streams(self, call):
        prefix = call.params.get("logStreamNamePrefix", "")
        if prefix and call.params.get("orderBy") == "LastEventTime":
            raise AwsError("InvalidParameterException", "Cannot order by LastEventTime with a logStreamNamePrefix.")
        names = sorted(name for name in self._group(call) if name.startswith(prefix))
        names, token = page(names, call.params.get("nextToken"), self._size(call, 50))
        return {"logStreams": [{"logStreamName": name} for name in names], "nextToken": token}

    def on_get_log_events(self, call):
        stream = self._group(call).get(call.params["logStreamName"])
        if stream is None:
            raise AwsError("ResourceNotFoundException", "The specified log stream does not exist.")
        size = self._size(call, 10000)
        start, end = _span(call.params, stream, size)
        events = stream[start:end]
        if None in events:
            events = events[: events.index(None) or 1]
        return {
            "events": [event for event in events if _wanted(event, call.params)],
            "nextForwardToken": f"f/{start + len(events)}",
            "nextBackwardToken": f"b/{start}",
        }

    def on_filter_log_events(self, call):
        prefix, names = call.params.get("logStreamNamePrefix", ""), call.params.get("logStreamNames")
        if prefix and names:
            raise InvalidRequest(
                "logStreamNames and logStreamNamePrefix exclude each other", "InvalidParameterException"
            )
        events = [
            {**event, "logStreamName": name, "eventId": f"{name}/{index}"}
            for name, stream in self._group(call).items()
            if name.startswith(prefix) and (names is None or name in names)
            for index, event in enumerate(stream)
            if _wanted(event, call.params)
        ]
        events.sort(key=lambda event: event["timestamp"])
        events, token = page(events, call.params.get("nextToken"), self._size(call, 10000))
        return {"events": events, "nextToken": token}

    def _size(self, call, most):
        return min(call.params.get("limit", most), self.page_size)

    def _group(self, call):
        if call.params.get("logGroupName") not in self.groups:
            raise AwsError("ResourceNotFoundException", "The specified log group does not exist.")
        return self.groups[call.params["logGroupName"]]


def _span(params, stream, size):
    """The indexes of a page's first event, and of the one after its last."""
    forward = params.get("startFromHead", False)
    if "nextToken" not in params:
        is_early = [event is not None and event["timestamp"] < params.get("startTime", 0) for event in stream]
        place = [*is_early, False].index(False) if forward else len(stream)
    elif re.fullmatch(r"f/\d+" if forward else r"b/\d+", params["nextToken"]):
        place = int(params["nextToken"][2:])
    else:
        raise AwsError("InvalidParameterException", "A forward token needs startFromHead set to true.")
    return (place, place + size) if forward else (max(place - size, 0), place)


def _wanted(event, params):
    return event is not None and params.get("startTime", 0) <= event["timestamp"] < params.get("endTime", float("inf"))
