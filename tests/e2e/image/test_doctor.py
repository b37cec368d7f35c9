import sys

import pytest
from support.engines import environment, program


@pytest.fixture(autouse=True)
def tool(sortie, tmp_path):
    """Leaves nothing on PATH but Python and the scripts that a test writes."""
    folder = tmp_path / "bin"
    folder.mkdir()
    (folder / "python3").symlink_to(sys.executable)
    sortie.env.update(PATH=str(folder), CUDA_VISIBLE_DEVICES="")

    def write(name, lines):
        (folder / name).write_text(f"#!/bin/sh\n{lines}\n")
        (folder / name).chmod(0o755)

    return write


def checks(sortie, *args, **options):
    return {check["name"]: check for check in sortie.json("doctor", *args, **options)["checks"]}


def test_a_bare_machine_is_fine_and_each_lack_has_advice(sortie, aws):
    sortie.enter(aws)

    found = checks(sortie)

    absent = {name for name, check in found.items() if check["state"] == "absent"}
    assert absent == {"torch", "gpus", "containers", "git", "slurm", "kubernetes"}
    assert all(found[name]["hint"] for name in absent)
    assert sys.version.split()[0] in found["python"]["detail"]
    assert "hint: install Docker or Podman" in sortie("doctor", check=True).out
    assert aws.calls == []
    assert not sortie.home.exists()


def test_it_reports_the_tools_that_are_there(sortie, docker, tool):
    tool("nvidia-smi", "echo 'H100, 81559 MiB'")
    tool("kubectl", "echo lab")
    tool("docker", f'exec {program("docker", "docker.io")} "$@"')
    sortie.env.update(docker.env, CUDA_VISIBLE_DEVICES="0,1")
    sortie.add_to_path(environment("torch") / "bin")

    found = checks(sortie)

    assert found["containers"]["detail"] == "docker " + docker("version", "--format", "{{.Server.Version}}").strip()
    assert found["torch"]["detail"].endswith("built for the CPU")
    assert found["gpus"]["detail"] == "2 GPUs: H100, 81559 MiB"
    assert found["kubernetes"]["detail"].endswith("context lab")


def test_what_is_set_up_and_broken_fails_in_its_own_words(sortie, tool):
    tool("docker", "echo 'the daemon is down' >&2; exit 1")
    tool("sbatch", "true")
    home = sortie.write("a-file", "") / "home"

    found = checks(sortie, status=3, env={"SORTIE_HOME": home, "AWS_ACCESS_KEY_ID": None, "AWS_PROFILE": "gone"})

    failed = {name for name, check in found.items() if check["state"] == "failed"}
    assert failed == {"runs", "cache", "containers", "aws.keys"}
    assert "the daemon is down" in found["containers"]["detail"]
    assert found["slurm"]["state"] == "warning"


def test_what_never_answers_is_given_up(sortie, aws, tool):
    tool("docker", "exec /bin/sleep 1000")
    aws.hang("GetCallerIdentity")
    sortie.enter(aws)

    found = checks(sortie, "--online", status=3, env={"SORTIE_AWS_TIMEOUT": "1"})

    assert (found["containers"]["state"], found["aws.identity"]["state"]) == ("unknown", "failed")
    assert aws.count("GetCallerIdentity") == 1


def test_online_it_names_the_identity_and_creates_no_bucket(sortie, aws):
    sortie.enter(aws)

    found = checks(sortie, "--online")

    assert aws.account in found["aws.identity"]["detail"]
    assert found["aws.bucket"]["detail"].startswith(f"{aws.default_bucket}, which the first run")
    assert aws.s3.buckets == {}


def test_without_keys_nothing_is_sent(sortie, aws):
    sortie.enter(aws)

    found = checks(sortie, "--online", env={"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None})

    assert (found["aws.keys"]["state"], found["aws.identity"]["state"]) == ("absent", "absent")
    assert aws.calls == []


def test_a_job_is_checked_online_and_a_denied_check_blocks_nothing(sortie, aws):
    sortie.enter(aws)
    aws.s3.add_bucket("data")
    sortie.write("train.py", "")
    job = sortie.job({"entry_point": "train.py", "inputs": "s3://data/nothing"})

    assert checks(sortie, job)["job"]["state"] == "ok"
    assert [each["code"] for each in sortie.json("doctor", job, "--online", status=2)["findings"]] == ["input.missing"]

    aws.deny("HeadBucket")
    aws.deny("ListObjectsV2")
    report = sortie.json("doctor", job, "--online")
    assert [check["name"] for check in report["checks"] if "could not check" in check["detail"]] == ["aws.bucket"]
    assert ["could not check" in finding["message"] for finding in report["findings"]] == [True]
