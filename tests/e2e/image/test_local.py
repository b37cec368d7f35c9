"""Images for containers on this machine."""

import json
import os

import pytest


@pytest.fixture
def project(sortie, docker, aws, spy):
    aws.use_docker(docker, run_jobs=False)
    sortie.enter(aws)
    sortie.write("show.py", "print('holds', open('/held').read())")
    sortie.write("image/held", "one")
    sortie.write("image/Dockerfile", f"FROM {docker.base_image}\nCOPY held /held\n")
    sortie.job({"entry_point": "show.py", "local": {"container": True}, "image": {"context": "image"}})


@pytest.mark.usefixtures("project")
def test_the_job_runs_in_the_image_and_nothing_is_pushed(sortie, aws, spy):
    assert "holds one" in sortie("run", "job.yaml", "image.repository=lab/train", check=True).out

    assert (aws.calls, spy.calls("push"), spy.calls("login")) == ([], [], [])


@pytest.mark.usefixtures("project")
def test_a_stored_run_keeps_its_image_and_not_the_build(sortie, docker):
    sortie("run", "job.yaml", check=True)

    job = json.loads(next(sortie.home.glob("runs/*/job.json")).read_text())["job"]

    assert "image" not in job
    assert docker("run", "--rm", job["image_uri"], "cat", "/held") == "one"


@pytest.mark.usefixtures("project")
@pytest.mark.slow
def test_auto_builds_only_after_a_change_that_docker_would_see(sortie, spy):
    def builds(*overrides):
        before = len(spy.calls("build"))
        sortie("run", "job.yaml", *overrides, check=True)
        return len(spy.calls("build")) > before

    sortie.write("image/.dockerignore", "*.log\ncache\n!cache/kept\n")
    assert builds()
    sortie.write("image/a.log", "")
    sortie.write("image/cache/other", "")
    os.utime(sortie.project / "image/held", (0, 0))
    assert not builds()
    sortie.write("image/cache/kept", "")
    assert builds()
    (sortie.project / "image/held").chmod(0o755)
    assert builds()
    assert builds("image.build_args.A=1")
    assert not builds()
    with open(sortie.project / "image/Dockerfile", "a") as dockerfile:
        dockerfile.write("ENV A=1\n")
    assert builds()


@pytest.mark.usefixtures("project")
def test_update_needs_a_full_image_and_builds_on_it(sortie):
    sortie.write("image/update", "ARG SORTIE_FULL_IMAGE\nFROM $SORTIE_FULL_IMAGE\nRUN echo -n +more >>/held\n")
    update = ("run", "job.yaml", "image.mode=update", "image.update_dockerfile=image/update")

    assert [finding["code"] for finding in sortie.json(*update, status=2)["findings"]] == ["image.not-built"]
    sortie("run", "job.yaml", check=True)
    assert "holds one+more\n" in sortie(*update, check=True).out


@pytest.mark.usefixtures("project")
def test_a_failed_build_shows_its_output_and_starts_nothing(sortie, docker):
    sortie.write("image/Dockerfile", f"FROM {docker.base_image}\nRUN echo $((6 * 7)) went wrong; exit 9\n")

    reply = sortie("run", "job.yaml")

    assert reply.status == 3
    assert "42 went wrong" in reply.err
    assert sortie.json("list") == []


@pytest.mark.usefixtures("project")
def test_an_image_in_ecr_is_pulled_after_logging_in_to_its_region(sortie, aws, docker, spy, name):
    host = "210987654321.dkr.ecr.eu-west-1.amazonaws.com"
    pushed = f"{docker.registry}/{name}:1"
    docker("tag", docker.base_image, pushed)
    docker("push", pushed)
    docker("rmi", pushed)
    job = sortie.job({"command": ["true"], "image_uri": f"{host}/{name}:1", "local": {"container": True}})

    sortie("run", job, check=True)
    sortie("run", job, check=True)

    [login] = spy.calls("login")
    assert (login["args"][-1], login["input"]) == (host, aws.ecr.password)
    assert [(call.operation, call.region) for call in aws.calls] == [("GetAuthorizationToken", "eu-west-1")]
