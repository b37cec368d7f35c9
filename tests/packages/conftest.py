"""Sortie, installed in each of the three ways. Run `./dev package` first: these tests take what is in dist/."""

import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
from support.engines import ROOT, environment, environment_folder, program, require

# Covers each folder before `--` with an empty one, and runs the rest.
HIDE = 'while [ "$1" != -- ]; do [ ! -d "$1" ] || mount -t tmpfs none "$1"; shift; done; shift; exec "$@"'


def packaged(pattern):
    found = list((ROOT / "dist").glob(pattern))
    require(len(found) == 1, f"one dist/{pattern}: ./dev package")
    return found[0]


@pytest.fixture(scope="session")
def wheel_file():
    return packaged("sortie-*.whl")


@pytest.fixture(scope="session")
def from_wheel(wheel_file, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("wheel") / "my env"
    subprocess.run([environment("python39") / "bin/python", "-m", "venv", prefix], check=True)
    subprocess.run([prefix / "bin/python", "-m", "pip", "install", "--no-index", wheel_file], check=True)
    return prefix


@pytest.fixture(scope="session")
def from_conda(tmp_path_factory):
    """From a channel, because only then does the installer solve for what the package requires."""
    manager = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None)
    require(manager, "micromamba, mamba or conda on PATH")
    prefix = tmp_path_factory.mktemp("conda") / "env"
    channels = ["--override-channels", "--channel", packaged("channel"), "--channel", "conda-forge"]
    subprocess.run([manager, "create", "--yes", "--quiet", "--prefix", prefix, *channels, "sortie"], check=True)
    return prefix


@pytest.fixture(scope="session")
def from_git(tmp_path_factory):
    """Builds the last commit. A virtual environment keeps it out of the build environment, whose tools it uses."""
    folder = tmp_path_factory.mktemp("git")
    subprocess.run(
        [sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", folder / "env"], check=True
    )
    install = ["install", "--no-index", "--no-build-isolation", f"git+{ROOT.as_uri()}"]
    variables = os.environ | {"TMPDIR": str(folder), "CCACHE_BASEDIR": str(folder)}  # pip's clone shares our cache.
    subprocess.run([folder / "env/bin/python", "-m", "pip", *install], cwd=folder, env=variables, check=True)
    return folder / "env"


@pytest.fixture
def use(sortie, request):
    """`use(way)` makes `sortie` that install's program, hides what it was built from, and returns its prefix."""

    def choose(way):
        require(os.geteuid() == 0, "root, to hide the build environment")
        prefix = request.getfixturevalue(f"from_{way}")
        hidden = [ROOT, environment_folder("package"), *([] if way == "git" else [environment_folder("build")])]
        hiding = [program("unshare", "util-linux"), "--mount", "sh", "-ec", HIDE, "-", *hidden, "--"]
        sortie.program = prefix / "bin/sortie"
        sortie.env["PATH"] = "/usr/bin:/bin"
        sortie.enter(SimpleNamespace(env={}, prefix=hiding))
        return prefix

    return choose
