"""A fixture for each bed. An engine starts when a test first asks for it, and is shared by the whole session."""

import pytest

from beds.docker import Docker
from beds.kubernetes import Kubernetes
from beds.namespace import Bed
from beds.slurm import Slurm

BEDS = {
    "bed": Bed,
    "docker": Docker,
    "slurm": Slurm,
    "slurm_accounting": lambda: Slurm(accounting=True),
    "kubernetes_api": Kubernetes,
    "kubernetes": lambda: Kubernetes(node=True),
}


def _session_fixture(name):
    @pytest.fixture(scope="session", name=name)
    def fixture():
        with BEDS[name]() as started:
            yield started

    return fixture


globals().update({name: _session_fixture(name) for name in BEDS})


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Shows the logs of the beds that a failed test used."""
    report = yield
    if report.failed and report.when == "call":
        for name, value in getattr(item, "funcargs", {}).items():
            if name in (*BEDS, "aws"):
                report.sections.append((f"logs of {name}", value.logs()))
    return report
