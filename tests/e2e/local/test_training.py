"""Real PyTorch and Open MPI, from a job file to the results."""

import json

import pytest
from support.engines import ROOT, environment

DIGITS = ROOT / "examples/digits/job.yaml"


@pytest.fixture
def with_torch(sortie):
    sortie.add_to_path(environment("torch") / "bin")


def accuracy(sortie, run):
    sortie("fetch", run["id"], run["id"], check=True)
    assert (sortie.project / run["id"] / "model/model.pt").stat().st_size > 0
    return json.loads((sortie.project / run["id"] / "output/metrics.json").read_text())["accuracy"]


@pytest.mark.slow
def test_two_digits_jobs_at_once_each_learn_on_two_nodes(sortie, bed, with_torch):
    sortie.enter(bed)

    runs = [sortie.json("run", DIGITS, "--detach") for _ in range(2)]

    for run in runs:
        sortie("wait", run["id"], check=True)
        assert accuracy(sortie, run) >= 0.90


@pytest.mark.slow
def test_digits_learns_in_two_containers(sortie, docker):
    sortie.enter(docker)
    containers = [f"image_uri={docker.torch_image}", "local.container=true", f"local.mounts=['{environment('torch')}']"]

    assert accuracy(sortie, sortie.json("run", DIGITS, *containers)) >= 0.90


def test_an_mpi_job_sums_over_all_ranks_of_two_nodes(sortie, bed, with_torch):
    sortie.enter(bed)
    sortie.write("train.py", "from mpi4py import MPI; print('sum', MPI.COMM_WORLD.allreduce(MPI.COMM_WORLD.rank))")
    job = sortie.job({"entry_point": "train.py", "distribution": "mpi", "instance_count": 2, "processes_per_host": 2})

    lines = sortie("run", job, check=True).out.splitlines()

    assert sorted(line for line in lines if "sum" in line) == ["[0 algo-1] sum 6"] * 2 + ["[1 algo-2] sum 6"] * 2
