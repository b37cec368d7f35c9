"""`check --online`, on the scripted AWS."""

import pytest
from support.training_jobs import IMAGE, ROLE, found, job_file

QUOTA = "ml.g5.xlarge for training job usage"
SOUND = {
    "image_uri": IMAGE,
    "output_path": "s3://lab/runs",
    "inputs": {"train": "s3://lab/data/"},
    "secrets": {"TOKEN": {"secrets_manager": "token"}},
    "queue": "training",
}


@pytest.fixture(autouse=True)
def _a_sound_account(sortie, aws):
    sortie.enter(aws)
    aws.s3.put("s3://lab/data/part-1", "one")
    aws.ecr.add_image("trainer", "1")
    aws.secrets_manager.secrets["token"] = "made-up"
    aws.batch.add_queue("training")
    aws.batch.add_queue("shared", fair_share=True)
    aws.iam.add_role("ForLambda", trusts="lambda.amazonaws.com")
    aws.quotas.page_size = 1
    aws.quotas.applied["ml.p5.48xlarge for training job usage"] = 0
    aws.quotas.defaults |= {"ml.g5.xlarge for spot training job usage": 0, QUOTA: 2}
    aws.quotas.defaults["Longest run time for a training job"] = 432000
    aws.quotas.defaults["Number of instances across all training jobs"] = 4


def check(sortie, status=0, **keys):
    return sortie.json("check", job_file(sortie, **SOUND | keys), "--online", status=status)


def test_a_sound_job_passes_and_nothing_is_changed(sortie, aws):
    (note,) = check(sortie)["findings"]

    assert aws.account in note["message"]
    assert all(call.operation.startswith(("Get", "Head", "List", "Describe")) for call in aws.calls)
    assert aws.count("GetSecretValue") == 0


@pytest.mark.parametrize(
    ("keys", "code", "key"),
    [
        ({"role": ROLE + "Gone"}, "online.role", "role"),
        ({"role": "ForLambda"}, "online.role", "role"),
        ({"role": ROLE.replace("123456789012", "999999999999")}, "online.role", "role"),
        ({"output_path": "s3://nowhere/"}, "online.bucket", "output_path"),
        ({"inputs": {"train": "s3://lab/dta/"}}, "online.input", "inputs.train"),
        ({"image_uri": IMAGE + "9"}, "online.image", "image_uri"),
        ({"secrets": {"TOKEN": {"ssm": "/absent"}}}, "online.secret", "secrets.TOKEN"),
        ({"instance_count": 3}, "online.quota", "instance_type"),
        ({"use_spot_instances": True, "max_wait": "2d"}, "online.quota", "instance_type"),
        ({"max_run": "7d"}, "online.quota", "max_run"),
        ({"instance_type": "ml.c5.xlarge", "instance_count": 6}, "online.quota", "instance_count"),
        ({"queue": "absent"}, "online.queue", "queue.name"),
        ({"queue": "shared"}, "online.queue", "queue.share"),
    ],
)
def test_what_aws_would_refuse_is_one_error(sortie, keys, code, key):
    assert found(check(sortie, status=2, **keys), "error") == [(code, key)]


def test_checks_that_are_denied_say_so_and_block_nothing(sortie, aws):
    for operation in ("GetRole", "Head*", "List*", "Describe*"):
        aws.deny(operation)

    findings = [each for each in check(sortie, job_name="trial")["findings"] if each["code"] != "online.identity"]

    keys = {"role", "output_path", "inputs.train", "image_uri", "secrets.TOKEN", "instance_type", "queue.name"}
    assert {each["key"] for each in findings} == keys
    assert all(each["message"].startswith("could not check") for each in findings)


@pytest.mark.parametrize("denied", ["nothing", "List*"])
def test_a_sweep_asks_each_question_once(sortie, aws, denied):
    aws.deny(denied)
    check(sortie, role="SageMakerRole")
    for_one_job = len(aws.calls)

    check(sortie, role="SageMakerRole", sweep={"grid": {"hyperparameters.seed": list(range(20))}})

    assert len(aws.calls) == 2 * for_one_job
