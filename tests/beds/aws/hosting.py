"""SageMaker's models, endpoint configurations and endpoints. The errors' words are those of public bug reports."""

import time

from beds.aws.service import Service
from beds.aws.wire import AwsError

_NOUNS = {"Model": "model", "EndpointConfig": "endpoint configuration", "Endpoint": "endpoint"}
_ARNS = {"Model": "model", "EndpointConfig": "endpoint-config", "Endpoint": "endpoint"}


class Hosting(Service):
    """`models`, `endpoint_configs` and `endpoints` map names to descriptions.

    A new endpoint takes its statuses from `endpoint_script`, one for each Describe, and keeps the last. A deleted one
    is `Deleting` for `deleting_for` Describes.
    """

    name = "sagemaker"
    target = "SageMaker"

    def __init__(self, aws):
        super().__init__(aws)
        self.models, self.endpoint_configs, self.endpoints = {}, {}, {}
        self.endpoint_script = ["InService"]
        self.failure_reason = "The primary container did not pass the ping health check."
        self.deleting_for = 0
        self.scripts_of_endpoints = {}
        self._kinds = {"Model": self.models, "EndpointConfig": self.endpoint_configs, "Endpoint": self.endpoints}

    def hosted(self):
        """The names of all that stands, by kind."""
        return {kind: list(things) for kind, things in self._kinds.items() if things}

    def add_hosted(self, kind, request):
        """Also for what someone else has created."""
        name = request[f"{kind}Name"]
        arn = f"arn:aws:sagemaker:{self.aws.region}:{self.aws.account}:{_ARNS[kind]}/{name}"
        if name in self._kinds[kind]:
            raise AwsError("ValidationException", f'Cannot create already existing {_NOUNS[kind]} "{arn}".')
        fields = {key: value for key, value in request.items() if key != "Tags"}
        self._kinds[kind][name] = fields | {f"{kind}Arn": arn, "CreationTime": time.time()}
        if kind == "Endpoint":
            self.endpoints[name] |= {"EndpointStatus": "Creating", "LastModifiedTime": time.time()}
            self.scripts_of_endpoints[name] = list(self.endpoint_script)
        return {f"{kind}Arn": arn}

    def on_create_model(self, call):
        url = call.params["PrimaryContainer"].get("ModelDataUrl")
        if url and url not in self.aws.s3.under(url):
            raise AwsError("ValidationException", f"Could not find model data at {url}.")
        return self.add_hosted("Model", call.params)

    def on_create_endpoint_config(self, call):
        for variant in call.params["ProductionVariants"]:
            model = self._hosted("Model", variant)
            if "ServerlessConfig" in variant and (model.get("VpcConfig") or model.get("EnableNetworkIsolation")):
                raise AwsError("ValidationException", "Serverless endpoints support neither a VPC nor isolation.")
        return self.add_hosted("EndpointConfig", call.params)

    def on_create_endpoint(self, call):
        self._hosted("EndpointConfig", call.params)
        return self.add_hosted("Endpoint", call.params)

    def on_describe_model(self, call):
        return self._hosted("Model", call.params)

    def on_describe_endpoint_config(self, call):
        return self._hosted("EndpointConfig", call.params)

    def on_describe_endpoint(self, call):
        endpoint = self._hosted("Endpoint", call.params)
        if script := self.scripts_of_endpoints[endpoint["EndpointName"]]:
            endpoint["EndpointStatus"] = script.pop(0)
        elif endpoint["EndpointStatus"] == "Deleting":
            del self.endpoints[endpoint["EndpointName"]]
            return self._hosted("Endpoint", call.params)
        return endpoint | ({"FailureReason": self.failure_reason} if endpoint["EndpointStatus"] == "Failed" else {})

    def on_delete_model(self, call):
        del self.models[self._hosted("Model", call.params)["ModelName"]]

    def on_delete_endpoint_config(self, call):
        del self.endpoint_configs[self._hosted("EndpointConfig", call.params)["EndpointConfigName"]]

    def on_delete_endpoint(self, call):
        endpoint = self._hosted("Endpoint", call.params)
        if endpoint["EndpointStatus"] in ("Creating", "Updating", "Deleting"):
            raise AwsError("ValidationException", f'Cannot update in-progress endpoint "{endpoint["EndpointArn"]}".')
        endpoint["EndpointStatus"] = "Deleting"
        self.scripts_of_endpoints[endpoint["EndpointName"]] = ["Deleting"] * self.deleting_for
        if not self.deleting_for:
            del self.endpoints[endpoint["EndpointName"]]

    def _hosted(self, kind, params):
        name = params[f"{kind}Name"]
        if name not in self._kinds[kind]:
            raise AwsError("ValidationException", f'Could not find {_NOUNS[kind]} "{name}".')
        return self._kinds[kind][name]
