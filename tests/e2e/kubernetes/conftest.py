import textwrap

import pytest
from beds.image import USER_IMAGE
from support.waiting import wait_until

PREAMBLE = (
    "import json, os, pathlib, signal, subprocess, sys, time\n"
    "rank = int(os.environ['SM_CURRENT_HOST_RANK'])\n"
    "model, checkpoints = (pathlib.Path(os.environ[name]) for name in ('SM_MODEL_DIR', 'SM_CHECKPOINT_DIR'))\n"
)


@pytest.fixture
def job(sortie):
    """Writes a job of one script for the bed's image. `settings` go under `kubernetes`; None leaves a key out."""

    def write(script="print('hello')", settings=None, **keys):
        sortie.write("src/train.py", PREAMBLE + textwrap.dedent(script))
        usual = {
            "backend": "kubernetes",
            "entry_point": "train.py",
            "source_dir": "src",
            "image_uri": USER_IMAGE,
        }
        return sortie.job({**usual, "kubernetes": settings or {}, **keys})

    return write


@pytest.fixture
def cluster(sortie, kubernetes):
    sortie.enter(kubernetes)
    return kubernetes


@pytest.fixture
def api(sortie, kubernetes_api):
    """Nothing acts on objects here, so a test plays the operator."""
    sortie.enter(kubernetes_api)
    return kubernetes_api


@pytest.fixture
def wait_for_log(sortie):
    def wait(text, times=1):
        wait_until(lambda: sortie("logs", "last").out.count(text) >= times, f"{text!r} in the log", timeout=300)

    return wait


@pytest.fixture
def wait_for_reason(sortie):
    def wait(text):
        def status():
            seen = sortie("status", "last", "--json").json
            return seen if text in (seen["reason"] or "") else None

        return wait_until(status, f"{text!r} in the status", timeout=300)

    return wait
