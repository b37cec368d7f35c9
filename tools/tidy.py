"""Runs clang-tidy on the translation units that hold the given sources, and skips those that have passed before.

A pass is an empty file in the cache, named by a digest of all that decides the result: the content of every file that
the unit reads, its flags, the configuration, clang-tidy and this script. Clones share passes, since the digest leaves
out the checkout's path. Run it from the top of the checkout.
"""

import argparse
import functools
import hashlib
import json
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

_COMMENT_OR_STRING = re.compile(r'//.*|/\*(?s:.*?)\*/|R"(\w*)\((?s:.*?)\)\1"|\'(?:\\.|[^\\\'])\'|"(?:\\.|[^\\"\n])*"')
# Leaves out `using Base::Base;`, which inherits constructors.
_ALIAS = re.compile(r"^ *(?:using (?:\w+::)*(\w+)::(?!\1;)(\w+);|namespace (\w+) =)", re.MULTILINE)


@dataclass
class Unit:
    file: Path
    command: str
    reads: list[Path]  # Empty when a header is missing. clang-tidy then says which.


def unused_aliases(source: str) -> list[str]:
    """clang-tidy looks for these only in a unit's main file, which in a unity build is just a list of includes."""
    code = _COMMENT_OR_STRING.sub("", source)
    names = [declared or alias for _, declared, alias in _ALIAS.findall(code)]
    rest = _ALIAS.sub("", code)
    return [name for name in names if not re.search(rf"(?<!::)(?<![\w.]){name}\b", rest)]


def sources_in(unit: Path) -> set[Path]:
    """CMake's unity files name their sources from the top of the checkout, or by an absolute path."""
    return {unit.resolve(), *(Path(name).resolve() for name in re.findall(r'#include "(.*\.cpp)"', unit.read_text()))}


def scan(commands: list[dict[str, str]], jobs: int) -> list[Unit]:
    # The commands name GCC, so the scanner must be told where clang's own headers are.
    headers = subprocess.check_output(["clang", "-print-resource-dir"], text=True).strip()
    with tempfile.NamedTemporaryFile("w") as database:
        json.dump([each | {"command": f"{each['command']} -resource-dir '{headers}'"} for each in commands], database)
        database.flush()
        words = ["clang-scan-deps", f"-compilation-database={database.name}", "-format=experimental-full"]
        found = json.loads(subprocess.run([*words, "-j", str(jobs)], stdout=subprocess.PIPE).stdout)[
            "translation-units"
        ]
    reads = {each["input-file"]: each["file-deps"] for unit in found for each in unit["commands"]}
    return [Unit(Path(each["file"]), each["command"], [*map(Path, reads.get(each["file"], []))]) for each in commands]


@functools.cache
def content_digest(file: Path, _modified: int) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def digest(unit: Unit, settings: list[Path]) -> str:
    files = [f"{file} {content_digest(file, file.stat().st_mtime_ns)}" for file in (*settings, *unit.reads)]
    text = re.sub(re.escape(str(Path.cwd())) + r"(?![^/\s\"])", ".", "\n".join([unit.command, *files]))
    return hashlib.sha256(text.encode()).hexdigest()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the folder of compile_commands.json")
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("sources", nargs="+", type=Path)
    options = parser.parse_args()

    sources = {source.resolve() for source in options.sources}
    database = json.loads((options.build / "compile_commands.json").read_text())
    commands = [each for each in database if sources & sources_in(Path(each["file"]))]
    unread = sources.difference(*(sources_in(Path(each["file"])) for each in commands))
    faults = [f"{source}: no CMake target has it" for source in sorted(unread)]
    faults += [f"{each}: `{name}` is not used" for each in sorted(sources) for name in unused_aliases(each.read_text())]

    tool, config = Path(shutil.which("clang-tidy") or "clang-tidy").resolve(), Path(".clang-tidy")
    settings = [tool, config, Path(__file__).resolve()]
    options.cache.mkdir(parents=True, exist_ok=True)

    def check(unit: Unit) -> None:
        before = digest(unit, settings)
        words = ["clang-tidy", "--quiet", f"--config-file={config}", f"-p={options.build}", str(unit.file)]
        done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        if done.returncode != 0:
            print(done.stdout, end="", flush=True)
            faults.append(f"{unit.file}: clang-tidy failed")
        elif unit.reads and digest(unit, settings) == before:  # A file may have been edited meanwhile.
            (options.cache / before).touch()

    units = scan(commands, options.jobs)
    due = [unit for unit in units if not (options.cache / digest(unit, settings)).exists()]
    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(check, due))
    print(*faults, f"clang-tidy read {len(due)} of {len(units)} units", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
