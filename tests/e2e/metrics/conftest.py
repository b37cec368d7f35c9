import pytest
from support.browser import Browser


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium = Browser(tmp_path_factory.mktemp("chromium"))
    yield chromium
    chromium.close()


@pytest.fixture
def job(sortie):
    """Writes a job of one Python script that has the metric `loss`."""

    def write(script, **keys):
        sortie.write("train.py", f"import os, sys, time\n{script}")
        definitions = [{"Name": "loss", "Regex": r"loss=(\S+)"}]
        return sortie.job({"entry_point": "train.py", "metric_definitions": definitions, **keys})

    return write
