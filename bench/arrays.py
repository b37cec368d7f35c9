"""A sweep of jobs that do nothing on the Slurm bed, by Sortie and by submitit, in turns. It runs inside the bed."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import Command, human_time, print_heading, print_row

WITH_SUBMITIT = """
import sys, submitit

executor = submitit.SlurmExecutor("submitit")
executor.update_parameters(time=5, array_parallelism=256)
executor.map_array(abs, range(int(sys.argv[1])))
"""
COUNTER = '#!/bin/sh\necho >>"$0.calls"\nPATH=${PATH#*:} exec "${0##*/}" "$@"\n'


def output_of(*command: str) -> str:
    return subprocess.check_output(command, text=True)


def launch(command: Command, size: int, folder: Path) -> tuple[float, float, int]:
    """The seconds until the command returns and until Slurm's queue is empty, and the calls of sbatch."""
    counter = folder / "counted/sbatch"
    calls = counter.with_suffix(".calls")
    counter.parent.mkdir(exist_ok=True)
    counter.write_text(COUNTER)
    counter.chmod(0o755)
    calls.write_text("")
    variables = os.environ | {"PATH": f"{counter.parent}:{os.environ['PATH']}", "SORTIE_HOME": str(folder / "home")}

    def completed() -> set[str]:
        return set(output_of("squeue", "--noheader", "--array", "--states=completed", "--format=%i").split())

    earlier = completed()
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, env=variables, check=True, capture_output=True)
    submitted = time.perf_counter() - start
    while output_of("squeue", "--noheader"):
        time.sleep(0.2)
    ended = time.perf_counter() - start
    if (count := len(completed() - earlier)) != size:
        raise SystemExit(f"only {count} of {size} jobs completed: {command}")
    return submitted, ended, len(calls.read_text())


def main(program: str, size: int, turns: int) -> None:
    with tempfile.TemporaryDirectory(dir=Path.home()) as name:
        folder = Path(name)
        sweep = {"grid": {"hyperparameters.n": list(range(size))}}
        job = {"backend": "slurm", "entry_point": "nothing.py", "python": sys.executable, "slurm": {"time": "5m"}}
        (folder / "nothing.py").touch()
        (folder / "job.json").write_text(json.dumps(job | {"sweep": sweep}))
        commands = [[program, "run", "job.json", "--detach"], [sys.executable, "-c", WITH_SUBMITIT, str(size)]]
        rounds = [[launch(command, size, folder) for command in commands] for _ in range(turns)]

    ours, theirs = ([statistics.median(each) for each in zip(*side, strict=True)] for side in zip(*rounds, strict=True))
    print_heading(f"a sweep of {size} jobs on Slurm", "Sortie", "submitit", "ratio")
    print_row("calls of `sbatch`", f"{ours[2]:.0f}", f"{theirs[2]:.0f}", "")
    for index, row in enumerate(("until it is submitted", "until the last job has ended")):
        print_row(row, human_time(ours[index]), human_time(theirs[index]), f"{ours[index] / theirs[index]:.2f}")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
