"""SSM's parameter store."""

import base64

from beds.aws.service import Service
from beds.aws.wire import AwsError


class Ssm(Service):
    """`parameters` maps names to values. Each reads as a SecureString unless it was put as another type."""

    name = "ssm"
    target = "AmazonSSM"

    def __init__(self, aws):
        super().__init__(aws)
        self.parameters = {}
        self._types = {}

    def on_get_parameter(self, call):
        name = self._existing(call)
        value, kind = self.parameters[name], self._types.get(name, "SecureString")
        if kind == "SecureString" and not call.params.get("WithDecryption"):
            value = base64.b64encode(f"encrypted {name}".encode()).decode()
        arn = call.arn("ssm", f"parameter/{name.lstrip('/')}")
        return {"Parameter": {"Name": name, "Type": kind, "Value": value, "Version": 1, "ARN": arn}}

    def on_put_parameter(self, call):
        name = call.params["Name"]
        if name in self.parameters and not call.params.get("Overwrite"):
            raise AwsError("ParameterAlreadyExists", "The parameter already exists.")
        if call.params.get("Tier", "Standard") == "Standard" and len(call.params["Value"].encode()) > 4096:
            raise AwsError("ValidationException", "Standard tier parameters support a maximum of 4096 characters.")
        self.parameters[name] = call.params["Value"]
        self._types[name] = call.params.get("Type", "String")
        return {"Version": 1, "Tier": call.params.get("Tier", "Standard")}

    def on_delete_parameter(self, call):
        del self.parameters[self._existing(call)]

    def _existing(self, call):
        if call.params["Name"] not in self.parameters:
            raise AwsError("ParameterNotFound")
        return call.params["Name"]
