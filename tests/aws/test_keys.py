"""Each source of keys that can run on loopback."""

import hashlib
import json
from pathlib import Path

import pytest

NO_KEYS = {"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}
ROLE_PROFILE = """
[default]
role_arn = arn:aws:iam::123456789012:role/Lab
source_profile = me
[profile me]
aws_access_key_id = testkey
aws_secret_access_key = testsecret
"""
SSO_PROFILE = """
[default]
sso_session = lab
sso_account_id = 123456789012
sso_role_name = Lab
[sso-session lab]
sso_region = us-west-2
sso_start_url = https://127.0.0.1/start
"""


@pytest.fixture
def configure(sortie):
    def write(text, name="config"):
        sortie.write(Path(sortie.env["HOME"], ".aws", name), text)

    return write


def test_a_role_is_assumed_by_profile(probe, minio, bucket, configure):
    configure(ROLE_PROFILE)
    s3 = probe(minio, **NO_KEYS)

    s3("put", uri=f"{bucket}/k", text="hello")

    assert s3("key_id") != "testkey"
    assert s3("read", uri=f"{bucket}/k") == "hello"


def test_a_role_is_assumed_again_when_its_keys_are_refused(probe, aws, configure):
    configure(ROLE_PROFILE)
    aws.s3.add_bucket("data")
    client = probe(aws, **NO_KEYS)
    aws.expire_keys(client("key_id"))

    assert client("head_bucket", uri="s3://data") == aws.region
    assert aws.count("AssumeRole") == 2


def test_expired_keys_are_read_again_from_their_file(probe, aws, configure):
    configure("[default]\naws_access_key_id = old\naws_secret_access_key = s\n", "credentials")
    client = probe(aws, **NO_KEYS)
    aws.expire_keys("old")
    assert client.fails("identity")["code"] == "aws.expired-keys"

    configure("[default]\naws_access_key_id = new\naws_secret_access_key = s\n", "credentials")
    client("identity")

    assert aws.calls[-1].access_key == "new"


def test_a_credential_process_is_asked_again_once_its_keys_have_expired(probe, aws, sortie, configure):
    def offer(key, year):
        keys = {"Version": 1, "AccessKeyId": key, "SecretAccessKey": "s", "Expiration": f"{year}-01-01T00:00:00+00:00"}
        return sortie.write("keys.json", json.dumps(keys))

    configure(f'[default]\ncredential_process = cat "{offer("first", 2001)}"\n')
    client = probe(aws, **NO_KEYS)
    assert client("key_id") == "first"
    offer("second", 2099)
    assert client("key_id") == "second"
    offer("third", 2099)
    assert client("key_id") == "second"


def test_a_failing_credential_process_is_shown_in_its_own_words(probe, aws, configure):
    configure("[default]\ncredential_process = echo the vault is locked >&2; exit 3\n")

    assert "exited with 3: the vault is locked" in probe(aws, **NO_KEYS).fails("identity")["message"]


def test_an_sso_sign_in_gives_keys_and_its_absence_says_how_to_sign_in(probe, aws, configure, json_server):
    keys = {"accessKeyId": "sso", "secretAccessKey": "s", "sessionToken": "t", "expiration": 4_000_000_000_000}
    portal = json_server({"roleCredentials": keys})
    configure(SSO_PROFILE)
    client = probe(aws, **NO_KEYS, AWS_ENDPOINT_URL_SSO=portal.url)
    assert "aws sso login" in client.fails("identity")["hint"]

    token = {"accessToken": "made-up", "expiresAt": "2099-01-01T00:00:00Z"}
    configure(json.dumps(token), f"sso/cache/{hashlib.sha1(b'lab').hexdigest()}.json")
    client("identity")

    assert aws.calls[-1].access_key == "sso"
    assert portal.requests[0][1]["x-amz-sso_bearer_token"] == "made-up"


def test_a_container_gets_its_keys_from_its_endpoint(probe, aws, json_server):
    agent = json_server(
        {"AccessKeyId": "task", "SecretAccessKey": "s", "Token": "t", "Expiration": "2099-01-01T00:00:00Z"}
    )

    assert probe(aws, **NO_KEYS, AWS_CONTAINER_CREDENTIALS_FULL_URI=f"{agent.url}/keys")("key_id") == "task"
