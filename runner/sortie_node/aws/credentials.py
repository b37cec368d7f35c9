"""The node's AWS credentials, from where AWS's own libraries look on a server: variables, a web identity, the
container's agent, the instance's role."""

from __future__ import annotations

import http.client
import json
import random
import re
import threading
import time
import urllib.error
import urllib.parse
import urllib.request
from typing import Mapping
from xml.etree import ElementTree

from ..base.outcome import Unready
from .signing import Credentials, endpoint

LIFETIME = 240  # Each source hands out credentials that last for at least five more minutes.
TIMEOUT = 10
ATTEMPTS = 6  # All pods of a large job ask at once, and a job's results depend on the last answer.
TRANSIENT = re.compile(rb"<Code>(Throttling|IDPCommunicationError)")  # STS gives these the status 400.


class CredentialSource:
    """Caches the credentials. Thread-safe."""

    def __init__(self, variables: Mapping[str, str], region: str) -> None:
        self._variables = variables
        self._region = region
        self._lock = threading.Lock()
        self._cached: Credentials | None = None
        self._good_until = 0.0

    def get(self) -> Credentials:
        with self._lock:
            if self._cached is None or time.monotonic() > self._good_until:
                try:
                    self._cached = self._fresh_with_retries()
                except (OSError, http.client.HTTPException, ValueError, KeyError, ElementTree.ParseError) as error:
                    advice = "Give the job's service account or machine a role, or pass keys under `secrets`."
                    raise Unready(f"this node has no AWS keys: {error}", advice) from error
                self._good_until = time.monotonic() + LIFETIME
            return self._cached

    def _fresh_with_retries(self) -> Credentials:
        for attempt in range(1, ATTEMPTS):
            try:
                return self._fresh()
            except urllib.error.HTTPError as error:
                if error.code != 429 and error.code < 500 and not TRANSIENT.search(error.read()):
                    raise
            time.sleep(random.uniform(0.1, 0.2) * 2**attempt)
        return self._fresh()

    def _fresh(self) -> Credentials:
        given = self._variables
        if given.get("AWS_ACCESS_KEY_ID"):
            return Credentials(
                given["AWS_ACCESS_KEY_ID"], given["AWS_SECRET_ACCESS_KEY"], given.get("AWS_SESSION_TOKEN")
            )
        if given.get("AWS_WEB_IDENTITY_TOKEN_FILE"):
            return self._of_web_identity()
        if given.get("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") or given.get("AWS_CONTAINER_CREDENTIALS_FULL_URI"):
            return self._of_container()
        if given.get("AWS_EC2_METADATA_DISABLED", "").lower() == "true":
            raise ValueError("no variable names a source of them")
        return self._of_instance()

    def _of_web_identity(self) -> Credentials:
        form = {
            "Action": "AssumeRoleWithWebIdentity",
            "Version": "2011-06-15",
            "RoleArn": self._variables["AWS_ROLE_ARN"],
            "RoleSessionName": self._variables.get("AWS_ROLE_SESSION_NAME") or "sortie",
            "WebIdentityToken": _read(self._variables["AWS_WEB_IDENTITY_TOKEN_FILE"]),
        }
        url = endpoint(self._variables, "sts", self._region)
        with urllib.request.urlopen(url, urllib.parse.urlencode(form).encode(), TIMEOUT) as reply:
            found = {each.tag.rpartition("}")[2]: each.text or "" for each in ElementTree.parse(reply).iter()}
        return Credentials(found["AccessKeyId"], found["SecretAccessKey"], found["SessionToken"])

    def _of_container(self) -> Credentials:
        relative = self._variables.get("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI")
        url = f"http://169.254.170.2{relative}" if relative else self._variables["AWS_CONTAINER_CREDENTIALS_FULL_URI"]
        token_file = self._variables.get("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE")
        token = _read(token_file) if token_file else self._variables.get("AWS_CONTAINER_AUTHORIZATION_TOKEN")
        return _credentials_in(_ask_without_proxy(url, {"Authorization": token} if token else {}))

    def _of_instance(self) -> Credentials:
        base = (self._variables.get("AWS_EC2_METADATA_SERVICE_ENDPOINT") or "http://169.254.169.254").rstrip("/")
        token = _ask_without_proxy(f"{base}/latest/api/token", {"X-aws-ec2-metadata-token-ttl-seconds": "60"}, "PUT")
        headers = {"X-aws-ec2-metadata-token": token}
        roles = f"{base}/latest/meta-data/iam/security-credentials/"
        return _credentials_in(_ask_without_proxy(roles + _ask_without_proxy(roles, headers).strip(), headers))


def _read(path: str) -> str:
    with open(path, encoding="utf-8") as file:
        return file.read().strip()


def _ask_without_proxy(url: str, headers: dict[str, str], method: str = "GET") -> str:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(urllib.request.Request(url, headers=headers, method=method), timeout=TIMEOUT) as reply:
        return str(reply.read().decode())


def _credentials_in(text: str) -> Credentials:
    fields = json.loads(text)
    return Credentials(fields["AccessKeyId"], fields["SecretAccessKey"], fields.get("Token"))
