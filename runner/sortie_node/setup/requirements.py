"""Installing the job's Python packages. pip asks no index about a requirement that is already met."""

from __future__ import annotations

import json
import os
import subprocess
from typing import Any

from ..base.files import write_text
from ..base.outcome import CannotStart, Unready, say
from ..base.relay import Output
from .environment import prepend
from .job import Job

PIP_INSTALL = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-input"]
DESCRIBE_PYTHON = """\
import importlib.util, json, site, sys, sysconfig
folders = [*site.getsitepackages(), site.getusersitepackages()]
print(json.dumps({
    "target": sysconfig.get_path("purelib"),
    "packages": [folder for folder in sys.path if folder in folders],
    "has_pip": importlib.util.find_spec("pip") is not None,
}))
"""


def install(job: Job, python: str, environment: dict[str, str]) -> str:
    """Returns the interpreter that sees the packages, and adds what it needs to `environment`."""
    wanted = [*_requirements_file(job), *_own_package(job)]
    if not wanted:
        return python
    say("installing the job's requirements")
    base = _describe(python, environment)
    if job.spec.container and base["has_pip"] and os.access(base["target"], os.W_OK):
        settings = {"PIP_BREAK_SYSTEM_PACKAGES": "1", "PIP_ROOT_USER_ACTION": "ignore"}
        _pip(job, python, wanted, {**settings, **environment})
        return python
    return _install_in_venv(job, python, base, wanted, environment)


def _requirements_file(job: Job) -> list[str]:
    path = os.path.join(job.folders.code, job.spec.requirements or "requirements.txt")
    if os.path.isfile(path):
        return ["-r", path] if os.path.getsize(path) else []
    if job.spec.requirements:
        raise CannotStart(f"the requirements file {job.spec.requirements} is not in {job.folders.code}")
    return []


def _own_package(job: Job) -> list[str]:
    if not (job.spec.container and os.path.isfile(os.path.join(job.folders.code, "setup.py"))):
        return []
    import shutil

    # pip builds inside the folder, which other nodes may share.
    copy = os.path.join(job.folders.scratch, "package")
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(job.folders.code, copy, symlinks=True)
    return [copy]


def _install_in_venv(
    job: Job, python: str, base: dict[str, Any], wanted: list[str], environment: dict[str, str]
) -> str:
    venv = os.path.join(job.folders.scratch, "venv")
    venv_python = os.path.join(venv, "bin", "python")
    without_pip = ["--without-pip"] if base["has_pip"] else []
    problem = _run(job, [python, "-m", "venv", "--clear", *without_pip, venv], environment)
    if problem is not None:
        raise Unready(f"{python} cannot make a virtual environment with pip", f"{problem}\nInstall its pip and venv.")
    target = _describe(venv_python, environment)["target"]
    # --system-site-packages would skip the user's packages when their Python is itself a venv.
    lines = [f"import site; site.addsitedir({folder!a})\n" for folder in base["packages"]]
    write_text(os.path.join(target, "sortie-base.pth"), "".join(lines))
    before = set(os.listdir(target))
    # The user's pip settings must not send the packages anywhere else.
    elsewhere = ("PIP_TARGET", "PIP_PREFIX", "PIP_ROOT", "PIP_PYTHON")
    confined = {name: value for name, value in environment.items() if name not in elsewhere}
    _pip(job, venv_python, ["--no-user", "--prefix", venv, "--no-warn-script-location", *wanted], confined)
    if set(os.listdir(target)) == before:
        return python
    prepend(environment, "PATH", os.path.dirname(venv_python))
    # For the user's own commands, such as accelerate, whose #! line names their Python.
    environment["PYTHONPATH"] += os.pathsep + target
    return venv_python


def _describe(python: str, environment: dict[str, str]) -> dict[str, Any]:
    done = subprocess.run([python, "-c", DESCRIBE_PYTHON], env=environment, stdout=subprocess.PIPE, check=False)
    if done.returncode:
        raise Unready(f"{python} does not start")
    facts: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
    return facts


def _pip(job: Job, python: str, words: list[str], environment: dict[str, str]) -> None:
    problem = _run(job, [python, *PIP_INSTALL, *words], environment)
    if problem is not None:
        raise CannotStart("pip could not install the job's requirements", problem)


def _run(job: Job, argv: list[str], environment: dict[str, str]) -> str | None:
    """Returns the end of the tool's output if it failed, else None."""
    output = Output()
    code = output.start(argv, job.folders.code, environment).wait()
    output.drain()
    if code == 0:
        return None
    problem = output.explanation()
    if "No space left on device" in problem or "Disk quota exceeded" in problem:
        folders = f"{job.folders.scratch} or {environment.get('TMPDIR', '/tmp')}"
        raise Unready(f"no space is left for the job's requirements in {folders}", problem)
    return problem
