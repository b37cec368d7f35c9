"""The IAM policies in the docs, against the calls that a run makes."""

import json
import re

import pytest
from beds.aws.training_job import Step
from support.engines import ROOT
from support.training_jobs import IMAGE, archive_of, job_file

# Where IAM's name is not the call's. Anyone may ask who they are.
ACTIONS = {
    "s3:HeadBucket": "s3:ListBucket",
    "s3:ListObjectsV2": "s3:ListBucket",
    "s3:HeadObject": "s3:GetObject",
    "s3:CopyObject": "s3:PutObject",
    "sts:GetCallerIdentity": None,
}


def policy_section(page):
    return (ROOT / "docs" / page).read_text().partition("## The least IAM policy")[2]


def allowed_by(page):
    policy = json.loads(re.search(r"```json(.*?)```", policy_section(page), re.DOTALL)[1])
    listed = [each["Action"] for each in (policy["Statement"] if isinstance(policy, dict) else policy)]
    return {action for each in listed for action in ([each] if isinstance(each, str) else each)}


def actions_used(aws):
    called = {f"{call.service.replace('-', '')}:{call.operation}" for call in aws.calls}
    return {ACTIONS.get(each, each) for each in called} - {None}


@pytest.mark.parametrize("queue", [None, "training"])
def test_the_least_policy_allows_the_calls_of_a_runs_life_and_no_others(sortie, aws, queue):
    sortie.enter(aws)
    aws.batch.add_queue("training")
    aws.sagemaker.script = [Step("Training", logs=["a line"])]
    sortie.write("data/a", "input")

    sortie("run", job_file(sortie, job_name="trial", queue=queue, inputs={"train": "data"}), "--detach", check=True)
    for command in (["status"], ["logs"], ["stop"], ["fetch", "out"], ["clean"]):
        sortie(command[0], "last", *command[1:])

    allowed = allowed_by("sagemaker.md") - {"iam:PassRole"}
    if queue:
        allowed = allowed - {"sagemaker:CreateTrainingJob", "sagemaker:StopTrainingJob"} | allowed_by("batch.md")
    assert actions_used(aws) - {"s3:CreateBucket"} == allowed


def test_the_least_policy_for_hosting_allows_the_calls_of_an_endpoints_life_and_no_others(sortie, aws):
    sortie.enter(aws)
    model = sortie.json("run", job_file(sortie, logs=False))["details"]["model_data"]
    aws.s3.put(model, archive_of({"model.pth": "weights"}))
    aws.calls.clear()

    for command in (["deploy", "instance_type=ml.m5.large"], ["invoke", "--data", "1"], ["deploy", "--delete"]):
        sortie(command[0], "last", *command[1:], check=True)

    assert actions_used(aws) == allowed_by("deploy.md") - {"iam:PassRole"}


def test_the_docs_name_each_further_call(sortie, aws):
    sortie.enter(aws)
    aws.batch.add_queue("training")
    secrets = {"OWN": {}, "A": {"ssm": "/a"}, "B": {"secrets_manager": "b"}}
    keys = {"image_uri": IMAGE, "framework_version": None, "queue": "training"}

    sortie("check", job_file(sortie, secrets=secrets, **keys), "--online", env={"OWN": "x"})
    sortie("run", job_file(sortie, secrets=["OWN"], **keys), env={"OWN": "x"}, check=True)

    named = set(re.findall(r"\w+:\w+", policy_section("sagemaker.md") + policy_section("batch.md")))
    assert {"pricing:GetProducts", "secretsmanager:DeleteSecret", "ecr:DescribeImages"} <= actions_used(aws) <= named
