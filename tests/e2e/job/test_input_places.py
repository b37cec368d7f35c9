"""An input's `at`, as far as the submitting side goes."""

import pytest

CLOUD = {"role": "r", "instance_type": "ml.g5.xlarge", "region": "us-west-2", "framework_version": "2.5.1"}


def job_with(sortie, inputs, **keys):
    for path in ("app/train.py", "data/set/train.bin", "data/prepare.py", "notes.txt"):
        sortie.write(path, "")
    return sortie.job({"entry_point": "app/train.py", "source_dir": ".", "inputs": inputs, **keys})


@pytest.mark.parametrize("path", ["data/set", "data/set/train.bin"])
def test_an_input_that_lies_at_its_own_place_is_not_in_the_code_too(sortie, path):
    plan = sortie.json("plan", job_with(sortie, {"train": {"path": path, "at": f"./{path}/"}}))

    assert plan["bundle"]["files"] == ["app/train.py", "data/prepare.py", "job.yaml", "notes.txt"]
    assert plan["findings"] == []


def test_each_kind_of_input_takes_a_place_and_is_sent_as_without_one(sortie):
    inputs = {
        "a": {"path": "s3://bucket/a"},
        "b": {"s3_data": "s3://bucket/b", "input_mode": "FastFile"},
        "c": {"file_system_id": "fs-12345678", "file_system_type": "EFS", "directory_path": "/c"},
    }
    keys = {
        "backend": "sagemaker",
        "runner": "sortie",
        "subnets": ["subnet-1"],
        "security_group_ids": ["sg-1"],
        **CLOUD,
    }
    placed = {name: {**channel, "at": name} for name, channel in inputs.items()}

    plain, with_places = (sortie.json("plan", job_with(sortie, each, **keys)) for each in (inputs, placed))

    assert with_places["request"]["InputDataConfig"][:3] == plain["request"]["InputDataConfig"][:3]


def test_one_input_alone_may_have_a_place_and_a_channel_may_be_named_path(sortie):
    args = ["${paths.inputs.training}"]

    assert sortie.json("check", job_with(sortie, {"path": "data", "at": "d"}, args=args))["findings"] == []
    assert sortie.json("check", job_with(sortie, {"path": "data"}, args=["${paths.inputs.path}"]))["findings"] == []


def test_a_place_that_cannot_be_is_refused(sortie):
    places = {
        "top": (".", "input.bad-place"),
        "absolute": ("/data", "input.bad-place"),
        "above": ("data/../../x", "input.bad-place"),
        "script": ("app", "input.clash"),
        "file": ("notes.txt/x", "input.clash"),
        "first": ("d", None),
        "nested": ("d/e", "input.clash"),
    }
    job = job_with(sortie, {name: {"path": "data", "at": at} for name, (at, _) in places.items()})

    findings = sortie.json("check", job, status=2)["findings"]

    assert {finding["key"]: finding["code"] for finding in findings} == {
        f"inputs.{name}.at": code for name, (_, code) in places.items() if code
    }
