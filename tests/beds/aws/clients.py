"""How a program, or the test itself, reaches a stand-in for AWS."""

import functools
import os

from support.sortie import MADE_UP_AWS

from beds.aws.wire import REGION

ACCESS_KEY = MADE_UP_AWS["AWS_ACCESS_KEY_ID"]
SECRET_KEY = MADE_UP_AWS["AWS_SECRET_ACCESS_KEY"]


def aws_variables(url):
    return {**MADE_UP_AWS, "AWS_ENDPOINT_URL": url, "AWS_DEFAULT_REGION": REGION, "AWS_REGION": REGION}


def aws_client(service, url, secret_key=SECRET_KEY):
    from botocore.config import Config

    config = Config(
        retries={"total_max_attempts": 1},
        s3={"addressing_style": "path"},
        signature_version="s3v4" if service == "s3" else "v4",
        parameter_validation=False,
        proxies={},
    )
    keys = {"aws_access_key_id": ACCESS_KEY, "aws_secret_access_key": secret_key}
    return _session().create_client(service, REGION, endpoint_url=url, config=config, **keys)


@functools.cache
def _session():
    """One that reads none of the user's own profiles."""
    from botocore.session import Session

    nothing = (None, None, os.devnull, None)
    return Session({"profile": (None, None, None, None), "config_file": nothing, "credentials_file": nothing})
