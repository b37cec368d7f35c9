"""One conda package for every Python 3: the program, the C++ library and the Python package."""

import email
import json
import shutil
from pathlib import Path
from typing import Any

from package.commands import ROOT, run
from package.libraries import Environment, binaries_in, look_for_libraries_in, oldest_glibc_for


def make_channel(python: Path, installed: Path, environment: Environment, work: Path) -> Path:
    """A channel with that one package. Given the file alone, an installer leaves out what it requires."""
    prefix = shutil.copytree(installed, work / "files", symlinks=True)
    binaries = binaries_in(prefix)
    for binary in binaries:
        look_for_libraries_in(prefix / "lib", binary)
    # The installer moves this folder to wherever the environment's Python has its packages.
    shutil.copytree(python, prefix / "site-packages", ignore=shutil.ignore_patterns("RECORD"))
    environment.write_licences([], work / "bundled")
    shutil.copyfile(ROOT / "LICENSE", work / "LICENSE")

    linked = {environment.owner_of(library) for library in environment.linked_by(binaries)}
    needs = {requirement for package in linked for requirement in package.requirement()}
    needs.add("__glibc >={}.{}".format(*oldest_glibc_for(binaries)))
    (work / "recipe.yaml").write_text(json.dumps(_recipe(python, sorted(needs))))
    options = ["--test", "skip", "--no-include-recipe", "--package-format", "conda:10"]
    run("rattler-build", "build", "--recipe", work / "recipe.yaml", "--output-dir", work / "out", *options)
    return work / "out"


def _recipe(python: Path, needs: list[str]) -> dict[str, Any]:
    about = email.message_from_string(next(python.glob("*.dist-info/METADATA")).read_text())
    return {
        "package": {"name": about["Name"], "version": about["Version"]},
        "build": {
            "script": 'cp -a "$RECIPE_DIR"/files/. "$PREFIX"',
            "python": {"version_independent": True},
            "dynamic_linking": {"binary_relocation": False},
        },
        "requirements": {"run": [*needs, f"python {about['Requires-Python']}"]},
        "about": {
            "summary": about["Summary"],
            "license": about["License-Expression"],
            "license_file": ["LICENSE", "bundled/"],
        },
    }
