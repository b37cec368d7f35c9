import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from package import conda, wheel
from package.commands import ROOT, PackagingError, run
from package.libraries import Environment


def install(build: Path, prefix: Path, *options: str) -> Path:
    run("cmake", "--install", build, "--prefix", prefix, "--strip", *options)
    return prefix


def make_packages(build: Path, environment: Environment, work: Path) -> Path:
    """Returns a folder with the two packages, and a channel that holds the conda one."""
    python_part = wheel.python_part(work / "python")
    program = install(build, work / "program", "--component", "program")
    everything = install(build, work / "everything")
    made = work / "made"
    channel = conda.make_channel(python_part, everything, environment, work / "conda")
    shutil.copytree(
        channel, made / "channel", copy_function=shutil.copyfile, ignore=shutil.ignore_patterns("bld", ".*", "*.txt")
    )
    shutil.copy(next(made.glob("channel/*/sortie-*.conda")), made)
    shutil.copy(wheel.make(python_part, program, environment, work / "wheel"), made)
    return made


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev package", description="Makes the wheel and the conda package.")
    parser.add_argument("--build", type=Path, required=True, help="CMake's build folder")
    parser.add_argument("--environment", type=Path, required=True, help="the environment that it was built in")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="sortie-package-") as work:
        made = make_packages(options.build, Environment(options.environment), Path(work))
        shutil.rmtree(ROOT / "dist", ignore_errors=True)
        shutil.copytree(made, ROOT / "dist")
    print(*sorted(ROOT.glob("dist/sortie-*")), sep="\n")


try:
    main()
except subprocess.CalledProcessError as error:
    sys.exit(f"{error.stdout}{error.stderr}package: {error.cmd[0]} failed")
except PackagingError as error:
    sys.exit(f"package: {error}")
