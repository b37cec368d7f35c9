"""Secrets Manager."""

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
        self._tokens = {}

    def on_create_secret(self, call):
        name, token = call.params["Name"], call.params["ClientRequestToken"]
        value = call.params.get("SecretString") or base64.b64decode(call.params["SecretBinary"])
        if name in self.secrets and (self._tokens.get(name), self.secrets[name]) != (token, value):
            raise AwsError("ResourceExistsException", f"The operation failed because the secret {name} already exists.")
        self.secrets[name], self._tokens[name] = value, token
        return {"Name": name}

    def on_delete_secret(self, call):
        """Without force it would linger for a week or more, under its name."""
        if not call.params.get("ForceDeleteWithoutRecovery"):
            return self.on_describe_secret(call)
        self.secrets.pop(call.params["SecretId"], None)
        return {"Name": call.params["SecretId"]}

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
