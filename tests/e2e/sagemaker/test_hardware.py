"""Images, disks and channels that must fit the instances."""

import pytest
from support.training_jobs import IMAGE, channels, found, plan, submit

OF_AWS = "763104351884.dkr.ecr.us-west-2.amazonaws.com/"
BLACKWELL = {"instance_type": "ml.p6-b200.48xlarge"}
GROUPS = [
    {"instance_group_name": "data", "instance_type": "ml.c5.xlarge"},
    {"instance_group_name": "gpu", "instance_type": "ml.g5.xlarge"},
]


@pytest.mark.parametrize(
    ("version", "instance", "image"),
    [
        ("2.9.0", "ml.g5.xlarge", "pytorch-training:2.9.0-gpu-py312"),
        ("2.10.0", "ml.c5.xlarge", "pytorch-training:2.10.0-cpu-py313"),
        ("2.13.0", "ml.p6-b200.48xlarge", "pytorch:2.13.0-cu133-amzn2023-sagemaker"),
        ("2.11.0", "ml.c5.xlarge", "pytorch:2.11.0-cpu-amzn2023-sagemaker"),
        ("2.7.1", "ml.p6-b200.48xlarge", "pytorch-training:2.7.1-gpu-py312"),
        ("2.9.0", "ml.trn2.48xlarge", "pytorch-training-neuronx:2.9.0-neuronx-py312-sdk2.30.0-ubuntu24.04"),
    ],
)
def test_current_images_are_known(sortie, version, instance, image):
    planned = plan(sortie, framework_version=version, instance_type=instance)

    assert (planned["node"]["image"], planned["findings"]) == (OF_AWS + image, [])


@pytest.mark.parametrize(
    ("keys", "key", "cure"),
    [
        (BLACKWELL, "framework_version", "2.7.1"),
        ({"instance_type": "ml.g7e.2xlarge", "framework_version": "2.6.0"}, "framework_version", "2.7.1"),
        (BLACKWELL | {"image_uri": OF_AWS + "pytorch-training:2.5.1-gpu-py311"}, "image_uri", "2.7.1"),
        ({"instance_type": "ml.p6e-gb200.36xlarge", "framework_version": "2.8.0"}, "framework_version", "arm64"),
        ({"instance_type": "ml.trn2.48xlarge", "framework_version": "1.11.0"}, "framework_version", "2.9.0"),
        ({"instance_type": "ml.p3.2xlarge", "framework_version": "2.11.0"}, "framework_version", "g5"),
    ],
)
def test_an_image_that_cannot_run_on_the_instance_is_refused_with_one_that_can(sortie, keys, key, cure):
    (error,) = (each for each in plan(sortie, status=2, **keys)["findings"] if each["severity"] == "error")

    assert (error["code"], error["key"]) == ("image.wrong-instance", key)
    assert cure in error["hint"]


@pytest.mark.parametrize(
    ("line", "severity"),
    [("Torch[opt] >= 2.7", "warning"), ("torch==2.5.1", "error"), ("torchvision==9 # torch==2.8", "error")],
)
def test_requirements_that_replace_pytorch_make_that_a_warning(sortie, line, severity):
    sortie.write("requirements.txt", f"numpy\r\n{line}\r\n")

    planned = plan(sortie, status=2 * (severity == "error"), requirements="requirements.txt", **BLACKWELL)

    assert ("image.wrong-instance", "framework_version") in found(planned, severity)


def test_nothing_is_assumed_of_the_users_own_image(sortie):
    assert plan(sortie, framework_version=None, image_uri=IMAGE + ".5-gpu", **BLACKWELL)["findings"] == []


def test_a_volume_must_fit_the_instances_own_disks(sortie):
    assert found(plan(sortie, status=2, volume_size=300), "error") == [("instance.volume-too-large", "volume_size")]
    assert plan(sortie, volume_size=250)["findings"] == []
    assert plan(sortie, volume_size=300, instance_type="ml.c5.xlarge")["findings"] == []


def test_when_one_channel_names_an_instance_group_all_do(sortie, aws):
    sortie.enter(aws)
    inputs = {"raw": {"s3_data": "s3://lab/raw", "instance_groups": ["data"]}, "labels": "s3://lab/labels"}

    submit(sortie, instance_type=None, instance_groups=GROUPS, inputs=inputs, runner="sortie")

    sent = channels(aws.sagemaker.job.request)
    groups = {name: each["DataSource"]["S3DataSource"]["InstanceGroupNames"] for name, each in sent.items()}
    assert groups == {"raw": ["data"], "labels": ["data", "gpu"], "sortie": ["data", "gpu"]}
