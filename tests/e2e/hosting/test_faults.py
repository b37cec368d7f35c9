"""A deployment that goes wrong leaves nothing of its own, and touches nothing of another's."""

import json
import os
import signal

import pytest
from support.training_jobs import found
from support.waiting import wait_until

DEPLOY = ("deploy", "last", "instance_type=ml.m5.large", "model_name=live", "endpoint_name=live")
KINDS = ("Model", "EndpointConfig", "Endpoint")
CREATIONS = ("PutObject", *(f"Create{kind}" for kind in KINDS))
ALL_THREE = {kind: ["live"] for kind in KINDS}
THEIRS = {
    "Model": {"ModelName": "live", "PrimaryContainer": {"Image": "theirs"}},
    "EndpointConfig": {"EndpointConfigName": "live", "ProductionVariants": [{"ModelName": "theirs"}]},
    "Endpoint": {"EndpointName": "live", "EndpointConfigName": "theirs"},
}


@pytest.fixture
def left(sortie, aws, train):
    """Trains, and gives a function for what has been added to AWS since."""
    train()
    objects = aws.s3.under()
    aws.calls.clear()

    def added():
        assert objects.items() <= aws.s3.under().items()
        new = [uri for uri in aws.s3.under() if uri not in objects]
        return aws.sagemaker.hosted() | ({"S3": new} if new else {})

    return added


def codes(answer):
    return [code for code, _ in found(answer, "error")]


def creating(sortie, aws):
    """A deployment whose endpoint stays `Creating`."""
    aws.sagemaker.endpoint_script = ["Creating"]
    process = sortie.start(*DEPLOY)
    await_line(process, "waiting for it to serve")
    return process


def await_line(process, words):
    assert any(words in line for line in process.stderr)


def come_into_service(aws):
    aws.sagemaker.scripts_of_endpoints["live"] = ["InService"]


def test_an_endpoint_that_fails_is_explained_and_deleted(sortie, aws, left):
    aws.sagemaker.endpoint_script = ["Creating", "Failed"]

    (finding,) = sortie.json(*DEPLOY, status=3)["findings"]

    assert "did not pass the ping health check" in finding["message"]
    assert "/aws/sagemaker/Endpoints/live" in finding["hint"]
    assert left() == {}
    assert not list((sortie.home / "deployments").iterdir())


@pytest.mark.parametrize("operation", CREATIONS)
def test_a_refusal_at_any_step_undoes_the_earlier_ones(sortie, aws, left, operation):
    aws.fail(operation, "ResourceLimitExceeded", "over the quota")

    assert codes(sortie.json(*DEPLOY, status=3)) == ["aws.refused"]
    assert left() == {}


@pytest.mark.parametrize("fault", ["drop_reply", "drop_request", "throttle"])
def test_lost_calls_create_each_thing_once_and_it_is_still_known_as_ours(sortie, aws, left, fault):
    for operation in (*CREATIONS, *(f"Delete{kind}" for kind in KINDS)):
        getattr(aws, fault)(operation)

    sortie(*DEPLOY, check=True)

    assert left() == ALL_THREE | {"S3": [f"s3://{aws.default_bucket}/live/model.tar.gz"]}
    assert len(sortie.json("deploy", "live", "--delete")["deleted"]) == 4
    assert left() == {}


def test_an_endpoint_whose_request_arrives_late_is_deleted_too(sortie, aws, left):
    aws.drop_request("CreateEndpoint", times=None)
    late = {"EndpointName": "live", "EndpointConfigName": "live"}
    aws.before("DeleteEndpointConfig", lambda call: aws.sagemaker.add_hosted("Endpoint", late))

    assert codes(sortie.json(*DEPLOY, status=3, env={"AWS_MAX_ATTEMPTS": 1})) == ["aws.no-answer"]
    assert aws.count("DeleteEndpoint") == 1
    assert left() == {}


@pytest.mark.parametrize("kind", KINDS)
def test_a_name_that_is_taken_is_refused_before_any_upload(sortie, aws, left, kind):
    aws.sagemaker.add_hosted(kind, THEIRS[kind])

    assert codes(sortie.json(*DEPLOY, status=2)) == ["name.taken"]
    assert left() == {kind: ["live"]}
    assert aws.count("PutObject") == 0


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("lost", [False, True])
def test_what_another_creates_first_is_left_to_them(sortie, aws, left, kind, lost):
    if lost:
        aws.drop_request(f"Create{kind}")
    # After a clear refusal it is theirs even when it looks just like ours.
    aws.before(f"Create{kind}", lambda call: aws.sagemaker.add_hosted(kind, THEIRS[kind] if lost else call.params))

    assert "already existing" in sortie.json(*DEPLOY, status=3)["findings"][0]["message"]
    assert left() == {kind: ["live"]}


def test_an_archive_that_is_already_there_is_neither_replaced_nor_deleted(sortie, aws, left):
    theirs = f"s3://{aws.default_bucket}/live/model.tar.gz"
    aws.before("PutObject", lambda call: aws.s3.put(theirs, "theirs"))
    assert sortie(*DEPLOY).status == 3

    assert sortie.json(*DEPLOY)["model_data"] != theirs
    sortie("deploy", "last", "--delete", check=True)

    assert left() == {"S3": [theirs]}
    assert aws.s3.get(theirs) == b"theirs"


def test_delete_spares_what_has_been_made_anew_under_the_same_name(sortie, aws, left):
    sortie(*DEPLOY, check=True)
    aws.sagemaker.add_hosted("Endpoint", aws.sagemaker.endpoints.pop("live"))

    sortie("deploy", "live", "--delete", check=True)

    assert left() == {"Endpoint": ["live"]}
    assert codes(sortie.json("deploy", "live", "--delete", status=2)) == ["deploy.unknown"]


def test_the_keys_of_another_account_do_not_make_a_deployment_seem_gone(sortie, aws, left):
    sortie(*DEPLOY, check=True)
    (record,) = (sortie.home / "deployments").iterdir()
    record.write_text(json.dumps(json.loads(record.read_text()) | {"account": "999999999999"}))

    assert codes(sortie.json("deploy", "live", "--delete", status=2)) == ["deploy.other-account"]
    assert record.exists()


def test_the_same_name_in_another_account_is_not_in_the_way(sortie, aws, left):
    sortie(*DEPLOY, check=True)
    (record,) = (sortie.home / "deployments").iterdir()
    other = record.with_stem("zzzzzzzzzz")
    other.write_text(json.dumps(json.loads(record.read_text()) | {"account": "999999999999"}))

    assert sortie("invoke", "live", "--data", "1", check=True).out == "1"
    assert "live in the account 999999999999 is left" in sortie("deploy", "live", "--delete", check=True).err
    assert left() == {}
    assert other.exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_deployment_waits_until_it_may_delete_its_endpoint(sortie, aws, left, number):
    process = creating(sortie, aws)

    os.killpg(process.pid, number)
    await_line(process, "deletes no endpoint while it is Creating")
    come_into_service(aws)

    assert process.wait() == 130
    assert left() == {}


def test_a_second_ctrl_c_says_what_is_left_and_how_to_delete_it(sortie, aws, left):
    process = creating(sortie, aws)
    os.killpg(process.pid, signal.SIGINT)
    await_line(process, "deletes no endpoint while it is Creating")

    os.killpg(process.pid, signal.SIGINT)

    await_line(process, "`sortie deploy live --delete`")
    assert process.wait() == 130
    come_into_service(aws)
    sortie("deploy", "live", "--delete", check=True)
    assert left() == {}


@pytest.mark.parametrize("operation", CREATIONS)
def test_what_a_killed_launcher_leaves_can_be_deleted(sortie, aws, left, operation):
    aws.hang(operation, performed=True)
    process = sortie.start(*DEPLOY)
    wait_until(lambda: len(left()) > CREATIONS.index(operation), operation + " to take effect")
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    aws.clear_faults()

    sortie("deploy", "last", "--delete", check=True)

    assert left() == {}


def test_an_endpoint_that_may_not_be_deleted_is_named_and_keeps_its_record(sortie, aws, left):
    aws.sagemaker.endpoint_script = ["Failed"]
    aws.deny("DeleteEndpoint", times=1)

    assert codes(sortie.json(*DEPLOY, status=3)) == ["deploy.failed", "deploy.left-over"]

    sortie("deploy", "live", "--delete", check=True)
    assert left() == {}


def test_a_short_outage_while_waiting_does_not_undo_the_deployment(sortie, aws, left):
    aws.sagemaker.endpoint_script = ["Creating", "InService"]
    aws.before("CreateEndpoint", lambda call: aws.drop_request("DescribeEndpoint", times=2, after=1))

    assert sortie.json(*DEPLOY, env={"AWS_MAX_ATTEMPTS": 1})["status"] == "InService"


def test_a_name_is_used_again_as_soon_as_its_endpoint_is_gone(sortie, aws, left):
    aws.sagemaker.deleting_for = 3
    assert sortie.json(*DEPLOY, "--detach")["status"] == "Creating"
    sortie("deploy", "live", "--delete", check=True)

    assert "waiting for the deletion of an earlier endpoint" in sortie(*DEPLOY, check=True).err
    assert aws.sagemaker.endpoints["live"]["EndpointStatus"] == "InService"
