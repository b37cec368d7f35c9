"""One signed call to an AWS service that answers in JSON, with retries."""

from __future__ import annotations

import http.client
import json
import os
import random
import time
import urllib.error
import urllib.request
from typing import Any, Mapping, NamedTuple

from .credentials import TIMEOUT, CredentialSource
from .signing import endpoint, signed_headers

ATTEMPTS = 7  # All nodes of a large job ask at once.
UNREACHABLE = (OSError, http.client.HTTPException)


class Request(NamedTuple):
    service: str  # as in AWS_ENDPOINT_URL_*
    region: str
    method: str
    path: str  # with its query, escaped and sorted
    headers: dict[str, str]
    body: bytes = b""


class Refused(Exception):
    def __init__(self, name: str, message: str) -> None:
        super().__init__(f"{name} {message}".strip())
        self.name = name


def call(request: Request, credentials: CredentialSource, variables: Mapping[str, str] = os.environ) -> Any:
    service, region, method, path, plain, body = request
    url = endpoint(variables, service, region) + path
    attempt = 0
    while True:
        attempt += 1
        headers = signed_headers(method, url, plain, body, credentials.get(), service.replace("_", ""), region)
        try:
            signed = urllib.request.Request(url, body or None, headers, method=method)
            with urllib.request.urlopen(signed, timeout=TIMEOUT) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as error:
            refusal = _refusal_in(error)
            if attempt == ATTEMPTS or (error.code < 500 and "Throttl" not in refusal.name):
                raise refusal from None
        except UNREACHABLE:
            if attempt == ATTEMPTS:
                raise
        time.sleep(random.uniform(0.1, 0.2) * 2**attempt)


def _refusal_in(error: urllib.error.HTTPError) -> Refused:
    try:
        fields = json.load(error)
        kind = error.headers.get("x-amzn-errortype") or fields["__type"]
    except (OSError, ValueError, KeyError):
        return Refused(f"HTTP {error.code}", "")
    return Refused(kind.partition(":")[0].rpartition("#")[2], fields.get("message") or fields.get("Message") or "")
