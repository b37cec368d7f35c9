"""`python -m sortie SCRIPT`: runs a script that was written for the SageMaker Python SDK, unchanged."""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import os
import signal
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from sortie import _as_sagemaker, _children, _launch, _program, _script, _unsupported
from sortie.exceptions import InvalidJob, SortieError, UnexpectedStatusException


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m sortie",
        usage="%(prog)s [--on NAME] [--set KEY=VALUE] [--export] (SCRIPT | -m MODULE) [ARGS...]",
        description="Runs a script or a module with its `sagemaker` imports served by Sortie.",
        epilog="example: python -m sortie --on local launch.py --epochs 3",
        allow_abbrev=False,
    )
    parser.add_argument("--on", metavar="NAME", help="send its jobs to this target or back end")
    parser.add_argument("--set", metavar="KEY=VALUE", action="append", default=[], help="merge this over each job")
    parser.add_argument("--export", action="store_true", help="print its first job as a job file, and end there")
    return parser


def split(words: list[str]) -> tuple[list[str], list[str]]:
    """Our options, and the words of `_script.run`. argparse would look for options among the program's."""
    index = 0
    while index < len(words) and words[index].startswith("-"):
        word = words[index]
        if word == "--":
            return words[:index], words[index + 1 :]
        if word.startswith("-m"):
            return words[:index], ["-m", *([word[2:]] if word[2:] else []), *words[index + 1 :]]
        index += 2 if word in ("--on", "--set") else 1
    return words[:index], words[index:]


def file_of(program: list[str]) -> str | None:
    """As for Python, finding a module imports the packages above it."""
    if program[0] != "-m":
        return program[0] if os.path.exists(program[0]) else None
    try:
        spec = find_spec(program[1])
    except ModuleNotFoundError as error:
        if not f"{program[1]}.".startswith(f"{error.name}."):
            raise
        return None
    if spec and spec.submodule_search_locations is not None:
        spec = find_spec(f"{program[1]}.__main__")
    return spec.origin if spec else None


def run(program: list[str], parser: argparse.ArgumentParser, redirection: _launch.Redirection) -> None:
    _launch.redirection = redirection
    _children.settings["redirection"] = dataclasses.asdict(redirection) if redirection.is_set() else {}
    with contextlib.suppress(SortieError):
        _children.settings["program"] = os.path.abspath(_program.find())
    _as_sagemaker.install()
    file = file_of(program)
    if file is None:
        parser.error(f"there is no module {program[1]}" if program[0] == "-m" else f"there is no script {program[0]}")
    if os.path.isfile(file):
        for finding in _unsupported.find(Path(file).read_bytes(), file):
            print(finding, file=sys.stderr)
    _script.run(program)


def end_the_script(*_: object) -> None:
    signal.signal(_launch.EXPORTED, signal.SIG_IGN)
    raise _launch.Exported


def export(program: list[str], parser: argparse.ArgumentParser, overrides: list[str]) -> int:
    """The first job may be a child's, so it comes through a file. All that the script prints goes to standard error."""
    with tempfile.TemporaryDirectory() as folder, open(os.dup(1), "w", encoding="utf-8") as output:
        file = Path(folder, "job.yaml")
        os.dup2(2, 1)
        signal.signal(_launch.EXPORTED, end_the_script)
        try:
            with contextlib.redirect_stdout(sys.stderr):
                run(program, parser, _launch.Redirection(None, overrides, str(file), os.getpid()))
        except SystemExit:
            pass
        except Exception:
            if not file.exists():
                raise
        finally:
            signal.signal(_launch.EXPORTED, signal.SIG_IGN)
        if file.exists():
            output.write(file.read_text(encoding="utf-8"))
            return 0
    print(
        f"sortie: {' '.join(program[: 2 if program[0] == '-m' else 1])} ended without starting a job", file=sys.stderr
    )
    return 2


def main() -> int:
    parser = make_parser()
    ours, program = split(sys.argv[1:])
    options = parser.parse_args(ours)
    if program in ([], ["-m"]):
        parser.error("give a SCRIPT, or -m MODULE")
    if options.export and options.on:
        parser.error("--export prints the job as the script has it: give --on to `sortie run`")
    try:
        if options.export:
            return export(program, parser, options.set)
        # Below another `python -m sortie`, what that one says wins: its trial stays a trial.
        outer = _launch.redirection
        own = dataclasses.replace(outer, on=outer.on or options.on, overrides=[*options.set, *outer.overrides])
        run(program, parser, own)
    except KeyboardInterrupt:
        return 130
    except SortieError as error:
        print(str(error).lstrip(), file=sys.stderr)
        return 1 if isinstance(error, UnexpectedStatusException) else 2 if isinstance(error, InvalidJob) else 3
    return 0


if __name__ == "__main__":
    sys.exit(main())
