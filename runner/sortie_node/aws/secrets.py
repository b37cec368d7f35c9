"""The job's secrets, from SSM and Secrets Manager, with the node's role."""

from __future__ import annotations

import base64
import json
import os
from typing import Any, Mapping

from ..base.outcome import CannotStart, Unready
from .calls import UNREACHABLE, Refused, Request, call
from .credentials import CredentialSource

ACTIONS = {"ssm": "ssm:GetParameter", "secrets_manager": "secretsmanager:GetSecretValue"}
NOT_FOUND = ("ParameterNotFound", "ResourceNotFoundException")


def fetch_secrets(sources: Mapping[str, Mapping[str, Any]], region: str) -> dict[str, str]:
    """`sources` is `aws_secrets` of node.json."""
    credentials = CredentialSource(os.environ, region)
    values = {}
    for name, source in sources.items():
        service, identifier = source["service"], source["id"]
        place = identifier.split(":")[3] if identifier.startswith("arn:") else region
        subject = f"cannot read the secret {name} from {identifier}"
        try:
            values[name] = _read(service, identifier, place, credentials)
        except Refused as refusal:
            if refusal.name not in NOT_FOUND:
                raise Unready(f"{subject}: {refusal}", f"Allow the job's role {ACTIONS[service]} on it.") from None
            if not source.get("optional"):
                raise CannotStart(f"{subject}: it does not exist", "Create it, or mark it `optional: true`.") from None
        except UNREACHABLE as error:
            raise Unready(f"{subject}: {error}", "In a VPC the nodes need an endpoint for it, or a NAT.") from None
        if "\0" in values.get(name, ""):
            raise CannotStart(f"{subject}: no variable can hold its NUL byte", "Store it as text.")
    return values


def _read(service: str, identifier: str, region: str, credentials: CredentialSource) -> str:
    if service == "ssm":
        answer = _call(
            service, "AmazonSSM.GetParameter", {"Name": identifier, "WithDecryption": True}, region, credentials
        )
        return str(answer["Parameter"]["Value"])
    answer = _call(service, "secretsmanager.GetSecretValue", {"SecretId": identifier}, region, credentials)
    if "SecretString" in answer:
        return str(answer["SecretString"])
    return os.fsdecode(base64.b64decode(answer["SecretBinary"]))


def _call(service: str, target: str, fields: dict[str, Any], region: str, credentials: CredentialSource) -> Any:
    headers = {"content-type": "application/x-amz-json-1.1", "x-amz-target": target}
    return call(Request(service, region, "POST", "/", headers, json.dumps(fields).encode()), credentials)
