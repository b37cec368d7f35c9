"""Secrets Manager: reading a secret."""

import base64

from beds.aws.service import Service
from beds.aws.wire import AwsError


class SecretsManager(Service):
    """`secrets` maps a name or ARN to text or bytes."""

    name = "secretsmanager"
    target = "secretsmanager"

    def __init__(self, aws):
        super().__init__(aws)
        self.secrets = {}

    def on_describe_secret(self, call):
        name = call.params["SecretId"]
        if name not in self.secrets:
            raise AwsError("ResourceNotFoundException", "Secrets Manager can't find the specified secret.")
        return {"Name": name, "ARN": name if name.startswith("arn:") else call.arn(self.name, f"secret:{name}-AbCdEf")}

    def on_get_secret_value(self, call):
        described = self.on_describe_secret(call)
        value = self.secrets[described["Name"]]
        if isinstance(value, bytes):
            return described | {"SecretBinary": base64.b64encode(value).decode()}
        return described | {"SecretString": value}
