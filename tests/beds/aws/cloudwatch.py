"""CloudWatch Logs: reading the streams of training jobs."""

import re
import time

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

    def put(self, stream, *lines, group=TRAINING_GROUP):
        """Adds lines to a stream. None in place of a line is an empty page that comes with a new token."""
        now = int(time.time() * 1000)
        events = [None if line is None else {"timestamp": now, "message": line, "ingestionTime": now} for line in lines]
        with self.aws.lock:
            self.groups.setdefault(group, {}).setdefault(stream, []).extend(events)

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
        start = _start(call.params, max(len(stream) - size, 0))
        events = stream[start : start + size]
        if None in events:
            events = events[: events.index(None) or 1]
        return {
            "events": [event for event in events if _wanted(event, call.params)],
            "nextForwardToken": f"f/{start + len(events)}",
            "nextBackwardToken": f"b/{start}",
        }

    def on_filter_log_events(self, call):
        prefix, names = call.params.get("logStreamNamePrefix", ""), call.params.get("logStreamNames")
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


def _start(params, last_page):
    if "nextToken" not in params:
        return 0 if params.get("startFromHead") else last_page
    if not re.fullmatch(r"f/\d+", params["nextToken"]) or not params.get("startFromHead"):
        raise AwsError("InvalidParameterException", "Expected a forward token, with startFromHead set to true.")
    return int(params["nextToken"][2:])


def _wanted(event, params):
    return event is not None and params.get("startTime", 0) <= event["timestamp"] < params.get("endTime", float("inf"))
