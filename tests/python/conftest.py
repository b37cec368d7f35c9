"""The package runs in the test's own process, in the `sortie` fixture's project and environment."""

import os
import subprocess
import sys
from unittest import mock

import pytest
from support.engines import ROOT, environment
from support.sortie import PROGRAM, Reply


def _programs_of(name):
    # Of the session, so that it is found before a test replaces HOME.
    return pytest.fixture(scope="session", name=f"{name}_bin")(lambda: environment(name) / "bin")


sdk_bin, torch_bin, python38_bin, python39_bin = map(_programs_of, ("sdk", "torch", "python38", "python39"))


@pytest.fixture
def project(sortie, monkeypatch):
    """The `sortie` fixture, with its environment as this process's."""
    sortie.env |= {"SORTIE_PROGRAM": str(PROGRAM), "PYTHONPATH": str(ROOT / "python"), "PYTHONDONTWRITEBYTECODE": "1"}
    sortie.write("train.py", "import sys; print('trained with', sys.argv[1:])")
    monkeypatch.chdir(sortie.project)
    with mock.patch.dict(os.environ, sortie.env, clear=True):
        yield sortie


@pytest.fixture
def cloud(project, aws):
    """The scripted AWS, which both the package and `project` reach."""
    project.enter(aws)
    os.environ.update(aws.env)
    return aws


@pytest.fixture
def usual(cloud):
    """The least that a PyTorch estimator needs."""
    return {"entry_point": "train.py", "role": cloud.role, "instance_type": "ml.m5.large", "framework_version": "2.5.1"}


@pytest.fixture
def python(project):
    """Runs an interpreter that can import the package."""

    def run(*words, interpreter=sys.executable, bed=None, status=0, env=None):
        inside = [*bed.prefix, "/usr/bin/env", f"--chdir={project.project}"] if bed else []
        command = [*inside, interpreter, *words]
        done = subprocess.run(command, env=project.env | (env or {}), capture_output=True, text=True, timeout=600)
        reply = Reply(done.returncode, done.stdout, done.stderr)
        assert reply.status == status, str(reply)
        return reply

    return run
