"""Images for SageMaker, in the scripted ECR and in a plain registry."""

import json

import pytest
from support.engines import program

UPDATE = ("image.mode=update", "image.update_dockerfile=image/update")


@pytest.fixture(autouse=True)
def project(sortie, docker, aws, spy, name):
    aws.use_docker(docker, run_jobs=False)
    sortie.enter(aws)
    sortie.write("train.py", "")
    sortie.write("image/Dockerfile", f"FROM {docker.base_image}\nARG WORD=one\nRUN echo -n $WORD >/held\n")
    sortie.write(
        "image/update", "ARG SORTIE_FULL_IMAGE\nFROM $SORTIE_FULL_IMAGE\nARG WORD\nRUN echo -n +$WORD >>/held\n"
    )
    cloud = {"backend": "sagemaker", "role": aws.role, "instance_type": "ml.g5.xlarge"}
    sortie.job({"entry_point": "train.py", "image": {"context": "image", "repository": name}, **cloud})


def image_of(aws, job_name):
    return aws.sagemaker.jobs[job_name].request["AlgorithmSpecification"]["TrainingImage"]


@pytest.fixture
def launch(sortie, aws):
    """Submits the job, and returns the image that SageMaker was given."""
    return lambda *overrides: image_of(aws, sortie.json("run", "job.yaml", "--detach", *overrides)["name"])


def held_by(docker, image):
    return docker("run", "--rm", image, "cat", "/held")


def test_a_first_launch_creates_the_repository_and_names_the_pushed_digest(launch, aws, docker, spy, name):
    image = launch()

    assert image == f"{docker.registry}/{name}@{docker.pushed_digest(name, 'latest')}"
    assert list(aws.ecr.repositories) == [name]
    assert "linux/amd64" in spy.calls("build")[0]["args"]
    assert [call["input"] for call in spy.calls("login")] == [aws.ecr.password]
    assert aws.ecr.password not in str([call["args"] for call in spy.calls(None)])


def test_a_first_launch_works_with_motos_ecr_too(sortie, moto, docker, spy, name):
    sortie.enter(moto)
    trust = {"Effect": "Allow", "Principal": {"Service": "sagemaker.amazonaws.com"}, "Action": "sts:AssumeRole"}
    policy = json.dumps({"Version": "2012-10-17", "Statement": [trust]})
    role = moto.client("iam").create_role(RoleName=name.replace("/", "-"), AssumeRolePolicyDocument=policy)["Role"]

    run = sortie.json("run", "job.yaml", "--detach", f"role={role['RoleName']}")

    (repository,) = moto.client("ecr").describe_repositories(repositoryNames=[name])["repositories"]
    job = moto.client("sagemaker").describe_training_job(TrainingJobName=run["name"])
    digest = docker.pushed_digest(name, "latest")
    assert job["AlgorithmSpecification"]["TrainingImage"] == f"{repository['repositoryUri']}@{digest}"
    assert [call["args"][-1] for call in spy.calls("login")] == [repository["repositoryUri"].partition("/")[0]]


@pytest.mark.parametrize("mode", ["auto", "reuse"])
def test_an_image_that_ecr_has_needs_no_engine(launch, sortie, mode):
    first = launch()
    sortie.env["SORTIE_CONTAINER_ENGINE"] = "no-such-engine"

    assert launch(f"image.mode={mode}") == first


@pytest.mark.parametrize("in_ecr", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_updates_do_not_pile_up_and_reuse_takes_the_last(launch, aws, docker, name, in_ecr):
    where = f"image.repository={'' if in_ecr else docker.registry + '/'}{name}:dev"
    full = launch(where)
    launch(where, *UPDATE, "image.build_args.WORD=two")
    updated = launch(where, *UPDATE, "image.build_args.WORD=three")

    assert held_by(docker, updated) == "one+three"
    assert launch(where, "image.mode=reuse") == updated
    assert launch(where) == full
    assert bool(aws.count("GetAuthorizationToken")) == in_ecr


def test_the_registries_of_base_images_are_logged_in_to(launch, sortie, aws, docker, spy):
    first, second = "111111111111.dkr.ecr.eu-west-1.amazonaws.com", "222222222222.dkr.ecr.us-east-2.amazonaws.com"
    # Under these names the images are already here, so the build does not look for them.
    for host in (first, second):
        docker("tag", docker.base_image, f"{host}/base:1")
    stages = f"ARG HOST\nFROM {first}/base:1 AS tools\nFROM ${{HOST}}/base:1\nCOPY --from=tools /etc/group /held\n"
    sortie.write("image/Dockerfile", stages)

    launch(f"image.build_args.HOST={second}")

    assert [call["args"][-1] for call in spy.calls("login")] == [docker.registry, first, second]
    assert {call.region for call in aws.calls_to("GetAuthorizationToken")} == {aws.region, "eu-west-1", "us-east-2"}


def test_launches_at_once_each_get_their_own_image(sortie, aws, docker):
    words = ["a", "b", "c", "d"]
    started = [
        sortie.start("run", "job.yaml", "--detach", f"job_name={word}", f"image.build_args.WORD={word}")
        for word in words
    ]
    for process in started:
        _, err = process.communicate()
        assert process.returncode == 0, err

    assert [held_by(docker, image_of(aws, word)) for word in words] == words


@pytest.mark.parametrize("mistake", ["entry_point=missing.py", "inputs=s3://no-such-bucket/data"])
def test_a_job_with_a_mistake_builds_nothing(sortie, aws, spy, mistake):
    assert sortie("run", "job.yaml", mistake).status == 2

    assert (spy.calls("build"), aws.ecr.repositories, aws.sagemaker.jobs) == ([], {}, {})


def test_check_online_builds_nothing_and_finds_that_there_is_nothing_to_reuse(sortie, aws, spy):
    assert sortie.json("check", "job.yaml", "--online")["node"]["image"].startswith(f"{aws.account}.dkr.ecr.")
    findings = sortie.json("check", "job.yaml", "--online", "image.mode=reuse", status=2)["findings"]

    assert [(each["code"], each["key"]) for each in findings if each["severity"] == "error"] == [
        ("image.not-built", "image.mode")
    ]
    assert (spy.calls("build"), spy.calls("login"), aws.ecr.repositories) == ([], [], {})


def test_the_right_to_push_and_pull_is_enough(launch, sortie, aws, spy):
    aws.deny("DescribeImages")
    aws.deny("*Repositor*")

    findings = sortie.json("check", "job.yaml", "--online", "image.mode=reuse")["findings"]
    assert any(each["code"] == "image.not-checked" and "could not check" in each["message"] for each in findings)
    assert launch() == launch()
    assert len(spy.calls("build")) == 1


def test_a_repository_that_cannot_be_created_stops_the_launch_before_the_build(sortie, aws, spy):
    aws.deny("CreateRepository")

    reply = sortie("run", "job.yaml")

    assert reply.status == 3
    assert "ecr:CreateRepository" in reply.err
    assert spy.calls("build") == []


def test_an_image_whose_context_changed_during_the_build_is_not_taken_again(launch, sortie, aws, spy):
    sortie.write("image/note", "before")
    aws.before("CreateRepository", lambda call: sortie.write("image/note", "after"))
    launch()
    sortie.write("image/note", "before")

    launch()

    assert len(spy.calls("build")) == 2


def test_podman_builds_pushes_and_finds_the_image_again(launch, sortie, aws, docker, name, tmp_path):
    program("podman", "podman")
    storage, registries = tmp_path / "storage.conf", tmp_path / "registries.conf"
    # Its run folder must have a short path.
    folders = f'graphroot = "{tmp_path}/podman"\nrunroot = "/run/{name}"'
    storage.write_text(f'[storage]\ndriver = "vfs"\n{folders}\n')
    registries.write_text(f'[[registry]]\nlocation = "{docker.registry}"\ninsecure = true\n')
    sortie.env.update(CONTAINERS_STORAGE_CONF=storage, CONTAINERS_REGISTRIES_CONF=registries)
    sortie.env.update(SORTIE_CONTAINER_ENGINE="podman", REGISTRY_AUTH_FILE=tmp_path / "auth.json")
    # Podman has no daemon, so it must itself be where the registry is.
    aws.serve_in(docker)
    sortie.enter(docker)
    sortie.enter(aws)
    sortie.write("image/Dockerfile", "FROM scratch\nCOPY update /held\n")

    image = launch()

    assert image == f"{docker.registry}/{name}@{docker.pushed_digest(name, 'latest')}"
    assert launch(f"image.repository={docker.registry}/{name}", "image.mode=reuse") == image
