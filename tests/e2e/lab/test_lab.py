"""examples/lab, as its README uses it."""

import json
import shutil

import pytest
from support.engines import ROOT, environment


@pytest.fixture(autouse=True)
def lab(sortie):
    shutil.copytree(ROOT / "examples/lab", sortie.project, dirs_exist_ok=True)
    sortie.env["USER"] = "ada"


def problems(plan):
    return [finding for finding in plan["findings"] if finding["severity"] != "note"]


@pytest.mark.slow
def test_it_trains_on_this_machine_without_aws(sortie, aws):
    sortie.enter(aws)
    sortie.add_to_path(environment("torch") / "bin")

    assert problems(sortie.json("check", "job.yaml", "--on", "local")) == []
    sortie("run", "job.yaml", "--on", "local", check=True)
    sortie("fetch", "last", "results", check=True)

    fitted = json.loads((sortie.project / "results/model/line.json").read_text())
    assert fitted == pytest.approx({"slope": 3, "intercept": 1}, abs=0.01)
    assert aws.calls == []


@pytest.mark.slow
def test_it_fans_out_over_the_splits_with_its_secrets(sortie):
    sortie.add_to_path(environment("torch") / "bin")
    sortie.env |= {"HF_TOKEN": "made-up-token", "WANDB_API_KEY": "made-up-key"}

    sortie("run", "fan-out.yaml", "--on", "local", check=True)
    sortie("fetch", "last", "results", check=True)

    fitted = [json.loads((sortie.project / f"results/{job}/model/line.json").read_text()) for job in range(3)]
    assert [line["slope"] for line in fitted] == pytest.approx([3, 2, -1], abs=0.01)
    assert sortie("logs", "last").out.count("logins: HF_TOKEN, WANDB_API_KEY") == 3


def test_each_splits_results_bear_its_number(sortie):
    answer = sortie.json("plan", "fan-out.yaml")

    assert problems(answer) == []
    assert [plan["request"]["OutputDataConfig"]["S3OutputPath"] for plan in answer["plans"]] == [
        f"s3://vision-lab/ada/output/part-{number}" for number in (1, 2, 10)
    ]


@pytest.mark.parametrize("target", ["sagemaker", "spot", "a100-queue", "h100-queue"])
def test_each_target_plans_without_a_warning(sortie, target):
    plan = sortie.json("plan", "job.yaml", "--on", target)

    assert problems(plan) == []
    assert plan["backend"] == ("batch" if target.endswith("queue") else "sagemaker")
    assert plan["request"].get("EnableManagedSpotTraining", False) == (target == "spot")


def test_it_builds_pushes_and_joins_a_queue_with_the_images_digest(sortie, aws, docker):
    aws.use_docker(docker, run_jobs=False)
    aws.batch.add_queue("vision-a100", fair_share=True)
    aws.s3.put("s3://vision-lab/ada/data/points.csv", "0,1\n")
    sortie.enter(aws)
    base = f"image.build_args.BASE={docker.base_image}"

    sortie("run", "job.yaml", "--on", "a100-queue", base, "--detach", check=True)

    queued = aws.batch.job
    job, name = queued.payload, queued.payload["TrainingJobName"]
    image = job["AlgorithmSpecification"]["TrainingImage"]
    assert image == f"{docker.registry}/vision-lab/train@{docker.pushed_digest('vision-lab/train', 'latest')}"
    assert "NCCL_SOCKET_IFNAME" in docker("run", "--rm", image, "cat", "/etc/nccl.conf")
    assert (queued.queue, queued.request["shareIdentifier"]) == ("vision-a100", "research")
    assert job["ResourceConfig"]["InstanceType"] == "ml.p4d.24xlarge"
    assert job["OutputDataConfig"]["S3OutputPath"] == f"s3://vision-lab/ada/output/{name}"
    assert job["CheckpointConfig"]["S3Uri"] == f"s3://vision-lab/ada/checkpoints/{name}"
    assert job["Environment"]["NCCL_DEBUG"] == "WARN"
    assert queued.request["tags"].items() >= {("lab", "vision"), ("owner", "ada")}
