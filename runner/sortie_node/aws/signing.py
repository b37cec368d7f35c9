"""Where an AWS service is, and Signature Version 4 for a request to it."""

from __future__ import annotations

import hashlib
import hmac
import time
from typing import Mapping, NamedTuple
from urllib.parse import urlsplit

# By the start of a region's name. A test holds it to the catalog's partitions.tsv.
DOMAINS = {
    "cn-": "amazonaws.com.cn",
    "eusc-de-": "amazonaws.eu",
    "us-iso-": "c2s.ic.gov",
    "us-isob-": "sc2s.sgov.gov",
    "eu-isoe-": "cloud.adc-e.uk",
    "us-isof-": "csp.hci.ic.gov",
}


class Credentials(NamedTuple):
    key_id: str
    secret: str
    token: str | None


def custom_endpoint(variables: Mapping[str, str], service_id: str) -> str:
    """`service_id` is as in the variable's name, such as `secrets_manager`."""
    url = variables.get(f"AWS_ENDPOINT_URL_{service_id.upper()}") or variables.get("AWS_ENDPOINT_URL", "")
    return url.rstrip("/")


def endpoint(variables: Mapping[str, str], service_id: str, region: str) -> str:
    domain = next((domain for start, domain in DOMAINS.items() if region.startswith(start)), "amazonaws.com")
    return custom_endpoint(variables, service_id) or f"https://{service_id.replace('_', '')}.{region}.{domain}"


def signed_headers(
    method: str, url: str, headers: Mapping[str, str], body: bytes, credentials: Credentials, service: str, region: str
) -> dict[str, str]:
    """`headers` have lower-case names. The URL's path and query are escaped already, and the query is sorted."""
    place = urlsplit(url)
    moment = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    body_hash = hashlib.sha256(body).hexdigest()
    signed = {**headers, "host": place.netloc, "x-amz-date": moment, "x-amz-content-sha256": body_hash}
    if credentials.token:
        signed["x-amz-security-token"] = credentials.token
    names = ";".join(sorted(signed))
    lines = "".join(f"{name}:{signed[name]}\n" for name in sorted(signed))
    request = "\n".join([method, place.path or "/", place.query, lines, names, body_hash])

    scope = f"{moment[:8]}/{region}/{service}/aws4_request"
    text = "\n".join(["AWS4-HMAC-SHA256", moment, scope, hashlib.sha256(request.encode()).hexdigest()])
    key = f"AWS4{credentials.secret}".encode()
    for step in (*scope.split("/"), text):
        key = hmac.digest(key, step.encode(), "sha256")
    proof = f"Credential={credentials.key_id}/{scope}, SignedHeaders={names}, Signature={key.hex()}"
    return {**signed, "authorization": f"AWS4-HMAC-SHA256 {proof}"}
