"""`python -m sortie SCRIPT`: runs a script that was written for the SageMaker Python SDK, unchanged."""

from __future__ import annotations

import argparse
import contextlib
import os
import runpy
import sys

from sortie import _as_sagemaker, _launch
from sortie.exceptions import InvalidJob, JobFailed, SortieError


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m sortie",
        description="Runs a script with its `sagemaker` imports served by Sortie.",
        epilog="example: python -m sortie --on local launch.py --epochs 3",
        allow_abbrev=False,
    )
    parser.add_argument("--on", metavar="NAME", help="send its jobs to this target or back end")
    parser.add_argument("--set", metavar="KEY=VALUE", action="append", default=[], help="merge this over each job")
    parser.add_argument("--export", action="store_true", help="print its first job as a job file, and end there")
    parser.add_argument(
        "script", metavar="SCRIPT [ARGS...]", nargs=argparse.PARSER, help="the script and its arguments"
    )
    options = parser.parse_args()
    if not os.path.isfile(options.script[0]):
        parser.error(f"there is no script {options.script[0]}")
    if options.export and options.on:
        parser.error("--export prints the job as the script has it: give --on to `sortie run`")
    return options


def run_script(words: list[str]) -> None:
    """As `python SCRIPT` would."""
    sys.argv = words
    sys.path[0] = os.path.dirname(os.path.realpath(words[0]))
    runpy.run_path(words[0], run_name="__main__")


def export(words: list[str]) -> int:
    try:
        with contextlib.redirect_stdout(sys.stderr), contextlib.suppress(SystemExit):
            run_script(words)
    except _launch.Exported as exported:
        print(exported.job_file, end="")
        return 0
    print(f"sortie: {words[0]} ended without starting a job", file=sys.stderr)
    return 2


def main() -> int:
    options = parse()
    _launch.redirection = _launch.Redirection(options.on, options.export, tuple(options.set))
    _as_sagemaker.install()
    try:
        if options.export:
            return export(options.script)
        run_script(options.script)
    except KeyboardInterrupt:
        return 130
    except SortieError as error:
        print(str(error).lstrip(), file=sys.stderr)
        return 1 if isinstance(error, JobFailed) else 2 if isinstance(error, InvalidJob) else 3
    return 0


if __name__ == "__main__":
    sys.exit(main())
