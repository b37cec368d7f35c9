"""Times Sortie beside its peers, as whole processes that take turns, and prints medians and ratios."""

import argparse
import tempfile
from pathlib import Path

import limits
from peers import measure_peers
from scale import measure_scale
from workshop import ROOT, Workshop


def measure_limits(shop: Workshop, _turns: int) -> None:
    print()
    if not limits.print_table(shop.program):
        raise SystemExit("an input past a limit was not refused")


TABLES = {"peers": measure_peers, "scale": measure_scale, "limits": measure_limits}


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
