"""What every service module builds on."""

import re
from urllib.parse import parse_qsl

from beds.aws.model import InvalidRequest, model


class Service:
    """The operation GetRole is the method `on_get_role(call)`. It returns a dict or a Reply, or raises AwsError.

    Operations run one at a time, under `aws.lock`.
    """

    name = ""  # botocore's
    protocol = "json"
    target = ""  # What X-Amz-Target starts with.

    def __init__(self, aws):
        self.aws = aws

    @property
    def model(self):
        return model(self.name)

    def operation(self, call):
        if self.protocol == "query":
            return dict(parse_qsl(call.body.decode())).get("Action", "")
        if self.protocol == "rest-json":
            return self.model.operation_at(call.path)
        return call.headers.get("X-Amz-Target", "")

    def decode(self, call):
        """Fills in the call's operation and parameters, and returns the method that performs it."""
        call.operation = self.operation(call)
        if self.protocol == "json":
            target, _, call.operation = call.operation.rpartition(".")
            if target != self.target or call.headers.get("Content-Type") != "application/x-amz-json-1.1":
                raise InvalidRequest(f"wrong X-Amz-Target or Content-Type for {self.name}", "UnknownOperationException")
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", call.operation).lower()
        perform = getattr(self, f"on_{words}", None)
        if not perform:
            raise InvalidRequest(f"the scripted {self.name} lacks {call.operation}", "UnknownOperationException")
        call.params = self.params(call)
        return perform

    def params(self, call):
        if self.protocol == "query":
            return self.model.decode_form(call.operation, call.body)
        return self.model.decode_json(call.operation, call.body)
