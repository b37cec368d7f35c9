"""Retries, deadlines, TLS and proxies, through the real module."""

from pathlib import Path

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.endpoint_provider import EndpointProvider
from botocore.loaders import Loader
from support.tls import loopback_tls

LIST_JOBS = {"service": "sagemaker", "operation": "ListTrainingJobs", "input": {}}
SERVICES = "batch ecr iam logs pricing s3 sagemaker sagemaker-runtime secretsmanager service-quotas ssm sts"


def test_no_aws_library_is_loaded_before_the_first_call(probe, aws):
    client = probe(aws)
    maps = Path(f"/proc/{client.process.pid}/maps")

    client("key_id")
    assert "libaws" not in maps.read_text()
    client("identity")
    assert "libaws" in maps.read_text()


@pytest.mark.parametrize(
    ("service", "operation", "body"),
    [("sagemaker", "ListTrainingJobs", {}), ("batch", "DescribeJobQueues", {}), ("sts", "GetCallerIdentity", {})],
)
def test_botocore_signs_each_protocol_the_same(probe, aws, service, operation, body):
    probe(aws, AWS_SESSION_TOKEN="made-up")("call", service=service, operation=operation, input=body)

    [call] = aws.calls
    fields = dict(part.strip().rpartition(" ")[2].split("=") for part in call.headers["Authorization"].split(","))
    headers = {name: call.headers[name] for name in fields["SignedHeaders"].split(";")}
    request = AWSRequest("POST", aws.url + call.path, headers, call.body)
    request.context["timestamp"] = headers["x-amz-date"]
    signer = SigV4Auth(Credentials("testkey", "testsecret"), service, aws.region)
    assert headers["x-amz-security-token"] == "made-up"
    assert fields["Signature"] == signer.signature(
        signer.string_to_sign(request, signer.canonical_request(request)), request
    )


@pytest.mark.parametrize(
    ("fips", "regions"),
    [
        (False, "us-west-2 cn-northwest-1 us-gov-east-1 us-iso-west-1 us-isob-east-1 us-isof-east-1 eusc-de-east-1"),
        (True, "us-west-2 us-gov-east-1"),
    ],
)
def test_endpoints_are_botocores(probe, aws, fips, regions):
    """It only works out names: nothing is sent."""
    client, loader = probe(aws, AWS_ENDPOINT_URL=None, AWS_USE_FIPS_ENDPOINT=fips), Loader()
    for service in SERVICES.split():
        rules = EndpointProvider(
            loader.load_service_model(service, "endpoint-rule-set-1"), loader.load_data("partitions")
        )
        name = loader.load_service_model(service, "service-2")["metadata"]["serviceId"].lower().replace(" ", "_")
        for region in regions.split():
            expected = rules.resolve_endpoint(Region=region, UseFIPS=fips, UseDualStack=False).url
            assert client("endpoint", service=name, region=region) == expected


def test_a_call_that_is_throttled_six_times_succeeds_and_says_so(probe, aws):
    aws.throttle("ListTrainingJobs", times=6)
    client = probe(aws)

    assert client("call", **LIST_JOBS, at_most_once=True) == {"TrainingJobSummaries": []}
    assert [line.partition(";")[0] for line in client.said] == ["ListTrainingJobs was throttled"] * 6


def test_a_lost_reply_is_never_resent_unasked_even_on_a_kept_connection(probe, aws):
    client = probe(aws, AWS_MAX_ATTEMPTS=1)
    client("identity")
    aws.drop_reply("ListTrainingJobs")

    assert client.fails("call", **LIST_JOBS)["maybe_carried_out"]
    assert aws.count("ListTrainingJobs") == 1


def test_a_refused_connection_was_not_carried_out(probe, aws):
    client = probe(aws, AWS_ENDPOINT_URL="http://127.0.0.1:1", AWS_MAX_ATTEMPTS=2)

    assert not client.fails("call", **LIST_JOBS, at_most_once=True)["maybe_carried_out"]
    assert len(client.said) == 1


def test_an_endpoint_that_never_answers_is_named_in_the_end(probe, aws):
    aws.hang("ListTrainingJobs")
    client = probe(aws, SORTIE_AWS_TIMEOUT=1)

    error = client.fails("call", **LIST_JOBS)

    assert error["code"] == "aws.no-answer"
    assert error["message"].startswith(f"ListTrainingJobs at {aws.url} failed")
    assert len(client.said) == 2


def test_a_private_authority_is_trusted_only_through_the_ca_bundle(probe, aws, json_server, tmp_path):
    tls, certificate = loopback_tls(tmp_path)
    url = json_server({"fine": True}, tls).url

    assert "AWS_CA_BUNDLE" in probe(aws, AWS_ENDPOINT_URL=url).fails("call", **LIST_JOBS)["hint"]
    assert probe(aws, AWS_ENDPOINT_URL=url, AWS_CA_BUNDLE=certificate)("call", **LIST_JOBS) == {"fine": True}


@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY"])
def test_a_proxy_is_used_unless_no_proxy_names_the_host(probe, aws, json_server, variable):
    proxy = json_server({"proxied": True})

    assert probe(aws, **{variable: proxy.url})("call", **LIST_JOBS) == {"proxied": True}
    assert probe(aws, **{variable: proxy.url}, NO_PROXY="127.0.0.1")("call", **LIST_JOBS) == {
        "TrainingJobSummaries": []
    }
    assert [path for path, _ in proxy.requests] == [f"{aws.url}/"]
