"""The engines that every test of this folder runs against. To add one, write a function and list it below."""

import base64
import json
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from support.archives import unpacked
from support.engines import environment
from support.waiting import wait_until


@dataclass
class Place:
    """An engine that is ready for jobs."""

    keys: dict  # what sends a job there
    with_torch: Callable[[], dict]  # further keys that give its nodes PyTorch
    # A context in which the engine takes a job and its reply is lost. It yields a function that counts the new jobs.
    losing_reply: Callable | None = None
    folders: list[Path] = field(default_factory=list)  # where it keeps files, beside SORTIE_HOME
    in_secret_store: Callable[[], str] | None = None  # all that the engine's secret store holds, where it has one
    elsewhere: Callable[[], str] = str  # all else that the engine was sent or shows


def torch_python():
    return {"python": environment("torch") / "bin/python"}


def local_processes(sortie, fixture):
    sortie.enter(fixture("bed"))
    return Place({"backend": "local"}, torch_python)


def local_containers(sortie, fixture):
    docker = fixture("docker")
    sortie.enter(docker)
    return Place(
        {"backend": "local", "image_uri": docker.base_image, "local": {"container": True}},
        lambda: {"image_uri": docker.torch_image, "local": {"container": True, "mounts": [environment("torch")]}},
    )


def slurm(sortie, fixture, **settings):
    cluster = fixture("slurm")
    sortie.enter(cluster)

    @contextmanager
    def losing_reply():
        before = set(cluster.jobs())
        lost = "sbatch: error: Batch job submission failed: Socket timed out on send/recv operation"
        with cluster.wrapping("sbatch", f'"$real" "$@" >/dev/null; echo "{lost}" >&2; exit 1'):
            yield lambda: len(set(cluster.jobs()) - before)

    keys = {"backend": "slurm", "slurm": settings}
    return Place(
        keys,
        torch_python,
        losing_reply,
        [cluster.remote_home],
        elsewhere=lambda: cluster.run("scontrol", "show", "job").stdout,
    )


def slurm_through_ssh(sortie, fixture):
    return slurm(sortie, fixture, host=fixture("slurm").ssh_host)


def kubernetes(sortie, fixture):
    cluster = fixture("kubernetes")
    sortie.enter(cluster)
    settings = {"storage": {"claim": cluster.claim}}

    def jobs():
        return set(cluster("get", "jobs", "--output=name").split())

    def with_torch():
        volumes = [cluster.torch_volume()]
        return {"image_uri": cluster.torch_image, "kubernetes": settings | {"volumes": volumes}}

    @contextmanager
    def losing_reply():
        before = jobs()
        script = """
        [[ $* = *" create "* ]] || exec "$real" "$@"
        "$real" "$@" | grep -q ^job || exit "${PIPESTATUS[0]}"
        echo "error: unexpected EOF" >&2; exit 1
        """
        with cluster.wrapping("kubectl", script):
            yield lambda: len(jobs() - before)

    def in_secret_store():
        found = json.loads(cluster("get", "secrets", "--output=json"))["items"]
        return str([base64.b64decode(value) for each in found for value in each.get("data", {}).values()])

    def elsewhere():
        return cluster("get", "jobs,pods,configmaps,services,events", "--output=json")

    keys = {"backend": "kubernetes", "image_uri": cluster.base_image, "kubernetes": settings}
    return Place(keys, with_torch, losing_reply, [cluster.folder / "claim"], in_secret_store, elsewhere)


def sagemaker(sortie, fixture):
    docker, aws = fixture("docker"), fixture("aws")
    aws.use_docker(docker, image=docker.torch_image, mounts=[docker.torch_mount])
    sortie.enter(aws)

    @contextmanager
    def losing_reply():
        aws.drop_reply("CreateTrainingJob")
        yield lambda: len(aws.sagemaker.jobs)

    keys = {"role": aws.role, "instance_type": "ml.m5.xlarge", "framework_version": "2.5.1", "runner": "sortie"}

    def elsewhere():
        requests = [(call.path, call.query, call.body) for call in aws.calls if call.operation != "CreateSecret"]
        return str([requests, [unpacked(body) for body in aws.s3.under().values()]])

    return Place(
        {"backend": "sagemaker", **keys}, dict, losing_reply, [], lambda: str(aws.secrets_manager.secrets), elsewhere
    )


def batch(sortie, fixture):
    fixture("aws").batch.add_queue("training")
    place = sagemaker(sortie, fixture)
    place.keys |= {"backend": "batch", "queue": "training"}
    return place


# These start their nodes themselves, so they have no reply to lose.
WITHOUT_ENGINE = [local_processes, local_containers]
PLACES = [*WITHOUT_ENGINE, slurm, slurm_through_ssh, kubernetes, sagemaker]
BEDS = {
    local_processes: "bed",
    local_containers: "docker",
    slurm: "slurm",
    slurm_through_ssh: "slurm",
    kubernetes: "kubernetes",
    sagemaker: "docker",
    batch: "docker",
}


def marks_of(place, test):
    is_slow = any(place.__name__ in mark.args for mark in test.iter_markers("slow_on"))
    return [pytest.mark.bed(BEDS[place]), *([pytest.mark.slow] if is_slow else [])]


# Batch's nodes are SageMaker's, so it takes only the tests that are marked `also_on_batch`.
def pytest_generate_tests(metafunc):
    if "place" in metafunc.fixturenames:
        loses_reply = "losing_reply" in metafunc.fixturenames
        places = [each for each in PLACES if not (loses_reply and each in WITHOUT_ENGINE)]
        if metafunc.definition.get_closest_marker("also_on_batch"):
            places.append(batch)
        cases = [pytest.param(each, id=each.__name__, marks=marks_of(each, metafunc.definition)) for each in places]
        metafunc.parametrize("place", cases, indirect=True)


@pytest.fixture
def place(request, sortie):
    return request.param(sortie, request.getfixturevalue)


@pytest.fixture
def losing_reply(place):
    return place.losing_reply


@pytest.fixture
def job(sortie, place):
    """Writes a job of one Python script, which finds `rank`, `model` and `output` and the usual modules ready."""

    def write(script, **keys):
        preamble = (
            "import json, os, pathlib, signal, sys, time\n"
            "rank = int(os.environ['SM_CURRENT_HOST_RANK'])\n"
            "model, output = (pathlib.Path(os.environ[name]) for name in ('SM_MODEL_DIR', 'SM_OUTPUT_DATA_DIR'))\n"
        )
        sortie.write("train.py", preamble + script)
        return sortie.job({"entry_point": "train.py", **place.keys, **keys})

    return write


@pytest.fixture
def wait_for_log(sortie):
    def wait(text, times=1):
        wait_until(lambda: sortie("logs", "last").out.count(text) >= times, f"{text!r} in the log", timeout=300)

    return wait
