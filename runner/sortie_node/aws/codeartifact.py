"""The package index that CA_REPOSITORY_ARN names. Source: sagemaker-training-toolkit's modules.py."""

from __future__ import annotations

import re
from typing import Any, Mapping
from urllib.parse import quote, urlencode

from ..base.masking import hide
from ..base.outcome import CannotStart, Unready
from .calls import UNREACHABLE, Refused, Request, call
from .credentials import CredentialSource

ARN = re.compile(r"arn:[\w-]+:codeartifact:([\w-]+):(\d+):repository/([^/]+)/(.+)")
ACTIONS = (
    "codeartifact:GetAuthorizationToken, GetRepositoryEndpoint and ReadFromRepository, and sts:GetServiceBearerToken"
)


def index_url(arn: str, variables: Mapping[str, str]) -> str:
    """It holds a token, which is masked from now on."""
    parts = ARN.fullmatch(arn.strip())
    if not parts:
        raise CannotStart(
            "CA_REPOSITORY_ARN is not the ARN of a CodeArtifact repository",
            "Write it as arn:aws:codeartifact:REGION:ACCOUNT:repository/DOMAIN/NAME.",
        )
    region, owner, domain, repository = parts.groups()
    credentials = CredentialSource(variables, region)

    def ask(method: str, path: str, **more: str) -> Any:
        query = urlencode(sorted({"domain": domain, "domain-owner": owner, **more}.items()), quote_via=quote)
        return call(Request("codeartifact", region, method, f"{path}?{query}", {}), credentials, variables)

    subject = f"cannot use the repository {repository} of CA_REPOSITORY_ARN"
    try:
        token = ask("POST", "/v1/authorization-token")["authorizationToken"]
        hide([token])
        address = ask("GET", "/v1/repository/endpoint", format="pypi", repository=repository)["repositoryEndpoint"]
    except Refused as refusal:
        raise Unready(f"{subject}: {refusal}", f"Check the ARN, and allow the job's role {ACTIONS}.") from None
    except UNREACHABLE as error:
        raise Unready(f"{subject}: {error}", "In a VPC the nodes need endpoints for it, or a NAT.") from None
    scheme, _, rest = address.partition("://")
    return f"{scheme}://aws:{quote(token, safe='')}@{rest.rstrip('/')}/simple/"
