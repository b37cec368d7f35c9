"""Requests, replies and errors, and their forms in AWS's four protocols."""

import json
import time
from dataclasses import dataclass, field
from email.message import Message
from xml.sax.saxutils import escape

ACCOUNT = "123456789012"
REGION = "us-west-2"
_PARTITIONS = {"cn-": "aws-cn", "us-gov-": "aws-us-gov"}


@dataclass
class Call:
    """One request. `params` holds the decoded body, or for S3 the bucket, key and query. `error` is the code given."""

    service: str
    method: str
    path: str
    query: dict
    headers: Message = field(repr=False)
    body: bytes = field(repr=False)
    access_key: str
    region: str
    operation: str = ""
    params: dict = field(default_factory=dict)
    error: str | None = None
    time: float = field(default_factory=time.time)

    @property
    def partition(self):
        return next((name for start, name in _PARTITIONS.items() if self.region.startswith(start)), "aws")

    def arn(self, service, resource):
        region = "" if service in ("iam", "sts") else self.region
        return f"arn:{self.partition}:{service}:{region}:{ACCOUNT}:{resource}"


@dataclass
class Reply:
    body: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


class AwsError(Exception):
    def __init__(self, code, message="", status=400, headers=None):
        super().__init__(f"{code}: {message}")
        self.code, self.message, self.status, self.headers = code, message, status, headers or {}


def page(items, token, size):
    """One page of a list, and the token of the next one or None."""
    if token and not token.isdigit():
        raise AwsError("ValidationException", f"Invalid pagination token {token}")
    start = int(token or 0)
    return items[start : start + size], str(start + size) if start + size < len(items) else None


def present(fields):
    return {name: value for name, value in fields.items() if value is not None}


def json_reply(value, status=200, headers=None):
    headers = {"Content-Type": "application/x-amz-json-1.1", **(headers or {})}
    return Reply(json.dumps(present(value)).encode(), status, headers)


def xml_reply(root, value, status=200, headers=None):
    """A list repeats its tag, and None leaves it out."""
    text = '<?xml version="1.0" encoding="UTF-8"?>\n' + _xml(root, value)
    return Reply(text.encode(), status, {"Content-Type": "application/xml", **(headers or {})})


def encode_result(protocol, operation, result):
    if isinstance(result, Reply):
        return result
    if protocol == "query":
        return xml_reply(f"{operation}Response", {f"{operation}Result": result})
    return json_reply(result or {})


def encode_error(protocol, error):
    fields = {"Code": error.code, "Message": error.message}
    if protocol == "query":
        return xml_reply("ErrorResponse", {"Error": {"Type": "Sender", **fields}}, error.status)
    if protocol == "rest-xml":
        return xml_reply("Error", fields, error.status, error.headers)
    if protocol == "rest-json":
        return json_reply({"message": error.message}, error.status, {"x-amzn-ErrorType": error.code})
    return json_reply({"__type": error.code, "message": error.message}, error.status)


def iso_time(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def _xml(tag, value):
    if value is None:
        return ""
    if isinstance(value, list):
        return "".join(_xml(tag, item) for item in value)
    if isinstance(value, dict):
        return f"<{tag}>{''.join(_xml(*member) for member in value.items())}</{tag}>"
    return f"<{tag}>{json.dumps(value) if isinstance(value, bool) else escape(str(value))}</{tag}>"
