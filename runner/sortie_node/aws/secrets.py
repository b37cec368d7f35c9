"""The job's secrets, from SSM and Secrets Manager, with the node's role."""

from __future__ import annotations

import base64
import http.client
import json
import os
import random
import time
import urllib.error
import urllib.request
from typing import Any, Mapping

from ..base.outcome import CannotStart, Unready
from .credentials import TIMEOUT, CredentialSource
from .signing import endpoint, signed_headers

ATTEMPTS = 7  # All nodes of a large job ask at once.
ACTIONS = {"ssm": "ssm:GetParameter", "secrets_manager": "secretsmanager:GetSecretValue"}
NOT_FOUND = ("ParameterNotFound", "ResourceNotFoundException")


class Refused(Exception):
    def __init__(self, name: str, message: str) -> None:
        super().__init__(f"{name} {message}".strip())
        self.name = name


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
        except (OSError, http.client.HTTPException) as error:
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
    url = endpoint(os.environ, service, region) + "/"
    body = json.dumps(fields).encode()
    plain = {"content-type": "application/x-amz-json-1.1", "x-amz-target": target}
    attempt = 0
    while True:
        attempt += 1
        headers = signed_headers("POST", url, plain, body, credentials.get(), service.replace("_", ""), region)
        try:
            with urllib.request.urlopen(urllib.request.Request(url, body, headers), timeout=TIMEOUT) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as error:
            refusal = _refusal_in(error)
            if attempt == ATTEMPTS or (error.code < 500 and "Throttl" not in refusal.name):
                raise refusal from None
        except (OSError, http.client.HTTPException):
            if attempt == ATTEMPTS:
                raise
        time.sleep(random.uniform(0.1, 0.2) * 2**attempt)


def _refusal_in(error: urllib.error.HTTPError) -> Refused:
    try:
        fields = json.load(error)
        name = fields["__type"].partition(":")[0].rpartition("#")[2]
    except (OSError, ValueError, KeyError):
        return Refused(f"HTTP {error.code}", "")
    return Refused(name, fields.get("message") or fields.get("Message") or "")
