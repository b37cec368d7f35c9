"""What a test needs from outside the checkout, and what happens when it is missing."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def require(condition, what_and_how_to_install):
    """Unless the condition holds: a visible skip on a user's machine, a failure in CI."""
    __tracebackhide__ = True
    if condition:
        return
    message = f"needs {what_and_how_to_install}"
    if os.environ.get("CI") == "true":
        pytest.fail(message, pytrace=False)
    pytest.skip(message)


def program(name, package):
    """The path of an installed program, which the given Debian package provides."""
    __tracebackhide__ = True
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
    require(found, f"{name}: apt-get install {package}")
    return Path(found)


@functools.cache
def environment_folder(name):
    """Where environments/NAME.yml is, or would be, installed."""
    return Path(subprocess.check_output([ROOT / "dev", "env", "--where", name], text=True).strip())


def environment(name):
    """The prefix of environments/NAME.yml."""
    __tracebackhide__ = True
    prefix = environment_folder(name)
    require((prefix / ".complete").exists(), f"the {name} environment: ./dev env {name}")
    return prefix


def shared(relative):
    """A path in the reference material beside the checkout. It is optional, so its absence is only ever a skip."""
    __tracebackhide__ = True
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        pytest.skip(f"needs ../shared/{relative}")
    return path
