"""Against moto, whose answers are other people's reading of AWS, and not ours."""

import io
import json
import tarfile
import time
import uuid
from contextlib import suppress

import pytest
from support.training_jobs import ROLE, files_in, found, job_file


@pytest.fixture
def name(sortie, moto):
    sortie.enter(moto)
    return f"t{uuid.uuid4().hex[:12]}"


@pytest.mark.parametrize("runner", ["toolkit", "sortie"])
def test_a_job_goes_from_upload_to_fetch(sortie, moto, name, runner):
    sortie.write("data/part.txt", "one")
    job = job_file(sortie, job_name=name, runner=runner, inputs="data", tags={"team": "vision"})
    s3, logs = moto.client("s3"), moto.client("logs")

    sortie("run", job, "--detach", check=True)

    described = moto.client("sagemaker").describe_training_job(TrainingJobName=name)
    bucket = described["OutputDataConfig"]["S3OutputPath"].split("/")[2]
    code = s3.get_object(Bucket=bucket, Key=f"{name}/source/sourcedir.tar.gz")["Body"].read()
    assert (described["RoleArn"], list(files_in(code))) == (ROLE, ["train.py"])

    # Moto runs nothing, so the log and the model are put where a job would leave them.
    stream = {"logGroupName": "/aws/sagemaker/TrainingJobs", "logStreamName": f"{name}/algo-1-1"}
    with suppress(logs.exceptions.ResourceAlreadyExistsException):
        logs.create_log_group(logGroupName=stream["logGroupName"])
    logs.create_log_stream(**stream)
    logs.put_log_events(**stream, logEvents=[{"timestamp": int(time.time() * 1000), "message": "epoch 1"}])
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        tar.add(sortie.write("model.pt", "weights"), "model.pt")
    s3.put_object(Bucket=bucket, Key=f"{name}/output/model.tar.gz", Body=packed.getvalue())

    assert sortie.json("wait", "last")["state"] == "succeeded"
    assert sortie("logs", "last", check=True).out.count("epoch 1") == 1
    sortie("fetch", "last", "results", check=True)
    assert (sortie.project / "results/model/model.pt").read_text() == "weights"
    assert found(sortie.json("run", job, status=2), "error") == [("name.taken", "job_name")]


def test_an_image_in_ecr_is_reused_by_its_digest(sortie, moto, name):
    # With no engine, nothing can be sent to the registry host that moto names.
    sortie.env["SORTIE_CONTAINER_ENGINE"] = "no-such-engine"
    ecr = moto.client("ecr")
    repository = ecr.create_repository(repositoryName=name)["repository"]["repositoryUri"]
    job = job_file(sortie, job_name=name, framework_version=None, image={"repository": name, "mode": "reuse"})
    assert sortie("run", job, "--detach").status == 2
    manifest = {"schemaVersion": 2, "mediaType": "application/vnd.docker.distribution.manifest.v2+json", "layers": []}
    image = ecr.put_image(repositoryName=name, imageManifest=json.dumps(manifest), imageTag="latest")["image"]

    sortie("run", job, "--detach", check=True)

    described = moto.client("sagemaker").describe_training_job(TrainingJobName=name)
    assert described["AlgorithmSpecification"]["TrainingImage"] == f"{repository}@{image['imageId']['imageDigest']}"
