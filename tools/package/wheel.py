"""One wheel for every Python 3: the Python package, the program as a script, and its libraries as data.

pip puts scripts in PREFIX/bin and data in PREFIX, so the program lies as in any other install, and no Python starts it.
auditwheel cannot make this: it does not see what is opened by name, leaves out libstdc++, and wraps scripts in Python.
"""

import platform
import shutil
import sys
import zipfile
from pathlib import Path

from package.commands import ROOT, run
from package.libraries import Environment, binaries_in, look_for_libraries_in, oldest_glibc_for


def python_part(work: Path) -> Path:
    """The unpacked wheel that pyproject.toml gives without the program."""
    options = ["--no-build-isolation", "--no-deps", "--no-index", "--config-settings=wheel.cmake=false"]
    run(sys.executable, "-m", "pip", "wheel", *options, "--wheel-dir", work, ROOT)
    with zipfile.ZipFile(next(work.glob("*.whl"))) as archive:
        archive.extractall(work / "unpacked")
    return work / "unpacked"


def make(python: Path, installed: Path, environment: Environment, work: Path) -> Path:
    tree = shutil.copytree(python, work / "tree")
    about = next(tree.glob("*.dist-info"))
    prefix = shutil.copytree(installed, about.with_suffix(".data") / "data")

    bundled = environment.loaded_with(binaries_in(prefix))
    for library in bundled:
        copy = shutil.copyfile(library, prefix / "lib/sortie" / library.name)
        if ".debug_info" in run("readelf", "--sections", copy):  # Nine tenths of libstdc++.
            run("strip", "--strip-debug", copy)
    environment.write_licences(bundled, about / "licenses/bundled")
    binaries = binaries_in(prefix)
    for binary in binaries:
        look_for_libraries_in(prefix / "lib/sortie", binary)

    major, minor = oldest_glibc_for(binaries)
    tag = f"py3-none-manylinux_{major}_{minor}_{platform.machine()}"
    (about / "WHEEL").write_text(f"Wheel-Version: 1.0\nGenerator: sortie\nRoot-Is-Purelib: false\nTag: {tag}\n")
    (prefix / "bin").rename(prefix.parent / "scripts")
    run("wheel", "pack", tree, "--dest-dir", work)
    return next(work.glob("*.whl"))
