"""SageMaker's runtime: calling an endpoint."""

import re

from beds.aws.service import Service
from beds.aws.wire import AwsError, Reply

_PATH = re.compile(r"/endpoints/([^/]+)/invocations")


class Runtime(Service):
    """`serve(call)` stands for the container, and gives a body and its type. At first it echoes the request."""

    name = "sagemaker-runtime"
    protocol = "rest-json"

    def __init__(self, aws):
        super().__init__(aws)
        self.serve = lambda call: (call.body, call.params["ContentType"])

    def operation(self, call):
        return "InvokeEndpoint" if call.method == "POST" and _PATH.fullmatch(call.path) else call.path

    def params(self, call):
        name = _PATH.fullmatch(call.path)[1]
        return self.model.decode_headers(
            call.operation, call.headers, EndpointName=name, Body=call.body.decode("latin-1")
        )

    def on_invoke_endpoint(self, call):
        name = call.params["EndpointName"]
        if self.aws.sagemaker.endpoints.get(name, {}).get("EndpointStatus") != "InService":
            raise AwsError("ValidationError", f"Endpoint {name} of account {self.aws.account} not found.")
        body, content_type = self.serve(call)
        return Reply(body, headers={"Content-Type": content_type})
