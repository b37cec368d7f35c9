"""Times Sortie beside its peers, as whole processes that take turns, and prints medians and ratios."""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

import limits
from measure import Command
from peers import measure_peers
from scale import measure_scale
from watching import measure_watching
from workshop import ROOT, Workshop, environment_bin


def measure_limits(shop: Workshop, _turns: int) -> None:
    print()
    if not limits.print_table(shop.program):
        raise SystemExit("an input past a limit was not refused")


def measure_search(shop: Workshop, turns: int) -> None:
    # Optuna's GP sampler takes some seconds for each seed of each function.
    seeds = 20 if turns > 1 else 1
    python = environment_bin("search") / "python"
    subprocess.run([python, ROOT / "bench/regrets.py", shop.program.with_name("propose"), str(seeds)], check=True)


def measure_arrays(shop: Workshop, turns: int) -> None:
    inside: Command = [environment_bin("search") / "python", ROOT / "bench/arrays.py", shop.program, "100", str(turns)]
    # The bed lets its user see that program.
    variables = os.environ | {"SORTIE_PROGRAM": str(shop.program)}
    subprocess.run([ROOT / "dev", "bed", "slurm", *inside], env=variables, check=True)


TABLES = {
    "peers": measure_peers,
    "scale": measure_scale,
    "limits": measure_limits,
    "search": measure_search,
    "arrays": measure_arrays,
    "watching": measure_watching,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", choices=TABLES, help="by default, all")
    parser.add_argument("--turns", type=int, default=3, help="of the slowest peers; quick work gets many times more")
    parser.add_argument("--program", type=Path, default=ROOT / "build/release/bin/sortie")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        shop = Workshop(Path(folder), options.program.resolve())
        for table in options.tables or TABLES:
            TABLES[table](shop, options.turns)


if __name__ == "__main__":
    main()
