"""Installing the job's Python packages. pip asks no index about a requirement that is already met."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from typing import Any

from ..base.files import write_text
from ..base.outcome import CannotStart, Unready, say
from ..base.relay import Output
from . import indexes
from .environment import prepend
from .job import Job

NAMES_TOP = re.compile(r"^\s*(-e|--editable)?[\s=]*\./?(\[.*])?\s*(#.*)?$", re.MULTILINE)
INCLUDE = re.compile(r"^\s*(?:-r|--requirement)[\s=]*['\"]?(.+?)['\"]?(?:\s+#.*|\s*)$", re.MULTILINE)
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
    name = job.spec.requirements or "requirements.txt"
    if job.spec.requirements and not os.path.isfile(os.path.join(job.folders.code, name)):
        raise CannotStart(f"the requirements file {name} is not in {job.folders.code}")
    text = _read_with_included(os.path.join(job.folders.code, name), set())
    is_project = name.endswith(".toml")
    # As SageMaker's toolkit does. pip refuses a package that it is given twice.
    has_own_package = job.spec.container and os.path.isfile(os.path.join(job.folders.code, "setup.py"))
    adds_own_package = has_own_package and not is_project and not NAMES_TOP.search(text)
    if not text and not adds_own_package:
        return python
    from . import builds

    say("installing the job's requirements")
    may_collide = len(job.cluster.hosts) > 1 and (is_project or builds.may_name_folder(text))
    folder = builds.copy_code(job) if adds_own_package or may_collide else job.folders.code
    installer = Installer(job, python, folder, environment)
    file = os.path.join(folder, name)
    with builds.taking_turns(text):
        if is_project:
            installer.add_project(file)
        else:
            installer.add([*(["-r", file] if text else []), *([folder] if adds_own_package else [])])
    return installer.enter(environment)


def _read_with_included(path: str, seen: set[str]) -> str:
    """Empty for a missing file."""
    if not os.path.isfile(path) or os.path.realpath(path) in seen:
        return ""
    seen.add(os.path.realpath(path))
    with open(path, "rb") as file:
        data = file.read()
    text = data.decode("utf-16" if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig", "replace")
    included = (os.path.join(os.path.dirname(path), name) for name in INCLUDE.findall(text))
    return "\n".join([text, *(_read_with_included(each, seen) for each in included)])


class Installer:
    """Installs into a container's own Python where it can, else into a virtual environment on top of the user's."""

    def __init__(self, job: Job, python: str, folder: str, environment: dict[str, str]) -> None:
        self._job, self._python, self._folder = job, python, folder
        self._private_index = indexes.private_index(environment)
        self._environment = {**environment, **self._private_index}
        self._has_uv = bool(shutil.which("uv", path=environment.get("PATH")))
        self._base = _describe(python, environment)
        self._venv = os.path.join(job.folders.scratch, "venv")
        self._venv_python = os.path.join(self._venv, "bin", "python")
        self._target = ""  # the virtual environment's packages, once it is made
        self._before: set[str] = set()

    def add(self, words: list[str]) -> None:
        """Files of requirements are written for pip. A Python that uv has made lacks it."""
        if self._has_uv and not self._base["has_pip"]:
            self._with_uv(["pip", "install", *words, *self._pips_sources()], self._folder)
        else:
            self._with_pip(words)

    def add_project(self, file: str) -> None:
        from .pyproject import Project

        project = Project(file, self._job.spec.requirements_alone)
        if self._has_uv:
            sources = [] if project.chooses_index else self._pips_sources()
            self._with_uv([*project.uv_words(), *sources], project.folder)
        elif words := project.pip_words(self._job.folders.scratch, has_own_index=bool(self._private_index)):
            self._with_pip(words)

    def _pips_sources(self) -> list[str]:
        variables, words = indexes.pips_sources_for_uv(self._environment)
        self._environment.update(variables)
        return words

    def _with_pip(self, words: list[str]) -> None:
        may_change_python = self._job.spec.container and not self._job.spec.read_only_image
        if may_change_python and self._base["has_pip"] and os.access(self._base["target"], os.W_OK):
            settings = {"PIP_BREAK_SYSTEM_PACKAGES": "1", "PIP_ROOT_USER_ACTION": "ignore"}
            self._install("pip", [self._python, *PIP_INSTALL, *words], {**settings, **self._environment})
            return
        self._make_venv(with_pip=not self._base["has_pip"])
        # The user's pip settings must not send the packages anywhere else.
        elsewhere = ("PIP_TARGET", "PIP_PREFIX", "PIP_ROOT", "PIP_PYTHON")
        confined = {name: value for name, value in self._environment.items() if name not in elsewhere}
        options = ["--no-user", "--prefix", self._venv, "--no-warn-script-location"]
        self._install("pip", [self._venv_python, *PIP_INSTALL, *options, *words], confined)

    def _with_uv(self, words: list[str], folder: str) -> None:
        from .pyproject import seen_by_uv

        self._make_venv(with_pip=False)
        settings = {"UV_PROJECT_ENVIRONMENT": self._venv, "VIRTUAL_ENV": self._venv, "UV_PYTHON_DOWNLOADS": "never"}
        options = ["--quiet", "--directory", folder, "--python", self._venv_python]
        with seen_by_uv(self._base["packages"], self._target):
            self._install("uv", ["uv", *words, *options], {**self._environment, **settings})

    def enter(self, environment: dict[str, str]) -> str:
        """Returns the interpreter that sees what was installed, and makes the script's `environment` lead there."""
        if not self._target or set(os.listdir(self._target)) == self._before:
            return self._python
        prepend(environment, "PATH", os.path.dirname(self._venv_python))
        # For the user's own commands, such as accelerate, whose #! line names their Python.
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, [environment.get("PYTHONPATH"), self._target]))
        return self._venv_python

    def _make_venv(self, with_pip: bool) -> None:
        argv = [self._python, "-m", "venv", "--clear", *([] if with_pip else ["--without-pip"]), self._venv]
        problem = self._run(argv, self._environment)
        if problem is not None:
            advice = f"{problem}\nInstall its pip and venv."
            raise Unready(f"{self._python} cannot make a virtual environment with pip", advice)
        self._target = _describe(self._venv_python, self._environment)["target"]
        # --system-site-packages would skip the user's packages when their Python is itself a venv.
        lines = [f"import site; site.addsitedir({folder!a})\n" for folder in self._base["packages"]]
        # Python reads these files in the order of their names, and the job's editable packages must come first.
        write_text(os.path.join(self._target, "zz-sortie-base.pth"), "".join(lines))
        self._before = set(os.listdir(self._target))

    def _install(self, tool: str, argv: list[str], environment: dict[str, str]) -> None:
        problem = self._run(argv, environment)
        if problem is not None:
            raise CannotStart(f"{tool} could not install the job's requirements", problem)

    def _run(self, argv: list[str], environment: dict[str, str]) -> str | None:
        """Returns the end of the tool's output if it failed, else None."""
        output = Output()
        code = output.start(argv, self._folder, environment).wait()
        output.drain()
        if code == 0:
            return None
        problem = output.explanation()
        if "No space left on device" in problem or "Disk quota exceeded" in problem:
            folders = f"{self._job.folders.scratch} or {environment.get('TMPDIR', '/tmp')}"
            raise Unready(f"no space is left for the job's requirements in {folders}", problem)
        return problem


def _describe(python: str, environment: dict[str, str]) -> dict[str, Any]:
    done = subprocess.run([python, "-c", DESCRIBE_PYTHON], env=environment, stdout=subprocess.PIPE, check=False)
    if done.returncode:
        raise Unready(f"{python} does not start")
    facts: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
    return facts
