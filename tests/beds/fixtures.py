"""A fixture for each bed. An engine starts when a test first asks for it, and is shared by the whole session."""

import pytest

from beds.aws.server import Aws
from beds.docker import Docker
from beds.kubernetes import Kubernetes
from beds.look_alikes import Minio, Moto
from beds.namespace import Bed
from beds.slurm import Slurm

BEDS = {
    "bed": Bed,
    "docker": Docker,
    "slurm": Slurm,
    "kubernetes_api": Kubernetes,
    "kubernetes": lambda: Kubernetes(node=True),
    "minio": Minio,
    "moto": Moto,
    "aws": Aws,
}


def _session_fixture(name):
    @pytest.fixture(scope="session", name=name)
    def fixture():
        with BEDS[name]() as started:
            yield started

    return fixture


globals().update({name: _session_fixture(name) for name in BEDS if name not in ("aws", "slurm")})


@pytest.fixture(scope="session")
def slurm(tmp_path_factory):
    with Slurm(visible=[tmp_path_factory.getbasetemp()]) as started:
        yield started


@pytest.fixture
def aws():
    """A fresh scripted AWS for each test."""
    with Aws() as server:
        yield server
    if server.invalid:
        pytest.fail("AWS got invalid requests:\n" + "\n".join(server.invalid), pytrace=False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Shows the logs of the beds that a failed test used."""
    report = yield
    if report.failed and report.when == "call":
        for name, value in getattr(item, "funcargs", {}).items():
            if name in BEDS and hasattr(value, "logs"):  # A parameter may have a bed's name.
                report.sections.append((f"logs of {name}", value.logs()))
    return report
