"""What `plan` and `check` say of an `image`. Docker is never asked."""

import pytest

LOCAL = {"local": {"container": True}}
CLOUD = {"backend": "sagemaker", "role": "Role", "instance_type": "ml.g5.xlarge", "region": "us-west-2"}


def planned(sortie, image, keys, *args, status=0):
    sortie.write("train.py", "")
    sortie.write("docker/Dockerfile", "FROM scratch\n")
    job = sortie.job({"entry_point": "train.py", "image": image, **keys})
    return sortie.json("plan", job, *args, status=status)


def errors(plan):
    return [(finding["code"], finding["key"]) for finding in plan["findings"] if finding["severity"] == "error"]


@pytest.mark.parametrize(
    ("repository", "args", "uri"),
    [
        ("a/b", ["region=us-west-2"], "<account>.dkr.ecr.us-west-2.amazonaws.com/a/b"),
        ("b:v2", ["region=cn-north-1", "--account", "1" * 12], "111111111111.dkr.ecr.cn-north-1.amazonaws.com.cn/b"),
        ("127.0.0.1:5001/a/b:v2", [], "127.0.0.1:5001/a/b"),
    ],
)
def test_a_plan_names_the_image_with_placeholders(sortie, repository, args, uri):
    plan = planned(sortie, {"context": "docker", "repository": repository}, CLOUD, *args)

    assert plan["node"]["image"] == f"{uri}@sha256:<digest>"


def test_a_plan_says_what_will_be_built(sortie):
    planned(sortie, {"dockerfile": "docker/Dockerfile", "repository": "localhost/a", "mode": "full"}, CLOUD)
    folder = sortie.project / "docker"

    assert f"{folder}/Dockerfile from {folder} for linux/amd64, then pushed" in sortie("plan", "job.yaml").out


@pytest.mark.parametrize(
    ("image", "code", "key"),
    [
        ({"repository": None}, "image.no-repository", "repository"),
        ({"repository": "Lab/Train"}, "image.bad-repository", "repository"),
        ({"repository": "localhost/a@sha256:00"}, "image.bad-repository", "repository"),
        ({"context": None}, "image.no-dockerfile", "dockerfile"),
        ({"context": "."}, "image.missing-file", "dockerfile"),
        ({"context": "nowhere"}, "image.missing-file", "context"),
        ({"mode": "update"}, "image.no-dockerfile", "update_dockerfile"),
        ({"mode": "update", "update_dockerfile": "docker/Dockerfile"}, "image.update-base", "update_dockerfile"),
        ({"mode": "ful"}, "job.unknown-choice", "mode"),
    ],
)
def test_a_mistake_is_one_error_at_its_key(sortie, image, code, key):
    plan = planned(sortie, {"context": "docker", "repository": "localhost/a", **image}, CLOUD, status=2)

    assert errors(plan) == [(code, f"image.{key}")]


def test_a_bare_repository_needs_a_region(sortie):
    plan = planned(sortie, {"context": "docker", "repository": "train"}, CLOUD, "region=null", status=2)

    assert ("image.no-region", "image.repository") in errors(plan)


def test_a_job_has_one_image(sortie):
    plan = planned(sortie, {"context": "docker"}, LOCAL, "image_uri=other:1", status=2)

    assert errors(plan) == [("image.two-images", "image_uri")]
    assert sortie.json("plan", "job.yaml", "image_uri=other:1", "image=null")["node"]["image"] == "other:1"


def test_local_processes_draw_a_note_and_run_without_an_engine(sortie):
    plan = planned(sortie, {"context": "docker"}, {})

    assert [(finding["severity"], finding["code"]) for finding in plan["findings"]] == [("note", "image.unused")]
    assert sortie.json("run", "job.yaml", env={"SORTIE_CONTAINER_ENGINE": "none"})["state"] == "succeeded"


def test_a_missing_engine_is_named_before_any_run_exists(sortie):
    planned(sortie, {"context": "docker"}, LOCAL)

    reply = sortie("run", "job.yaml", env={"SORTIE_CONTAINER_ENGINE": "no-such-engine"})

    assert reply.status == 3
    assert "install Docker or Podman" in reply.err
    assert sortie.json("list") == []


@pytest.mark.parametrize(("line", "engine"), [('exec /usr/bin/podman "$@"', "podman"), ("exit 1", "docker")])
def test_a_docker_that_only_starts_podman_counts_as_podman(sortie, line, engine):
    for name in ("docker", "podman"):
        sortie.write(f"bin/{name}", f"#!/bin/sh\n{line}\n").chmod(0o755)
    job = sortie.job({"command": ["true"], "image_uri": "a", "local": {"container": True}})

    plan = sortie.json("plan", job, env={"PATH": str(sortie.project / "bin")})

    assert plan["processes"][0]["argv"][0] == engine
