"""Time and peak memory of whole processes."""

import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]


@dataclass
class Figures:
    seconds: float
    mebibytes: float


@dataclass
class Work:
    commands: Sequence[Command]  # Started together.
    prepare: Callable[[], object] = lambda: None  # Before each turn, untimed.


@dataclass
class Meter:
    environment: dict[str, str]
    gnu_time: Path

    def seconds(self, work: Work) -> float:
        work.prepare()
        with tempfile.TemporaryFile() as errors:
            start = time.perf_counter()
            processes = [
                subprocess.Popen(each, env=self.environment, stdout=subprocess.DEVNULL, stderr=errors)
                for each in work.commands
            ]
            codes = [process.wait() for process in processes]
            elapsed = time.perf_counter() - start
            if any(codes):
                errors.seek(0)
                raise SystemExit(f"failed: {work.commands}\n{errors.read()[-2000:].decode(errors='replace')}")
        return elapsed

    def once(self, work: Work) -> Figures:
        """With the first command under GNU time: a child of this process would count our own memory as its own."""
        with tempfile.NamedTemporaryFile("r") as peak:
            first, *others = work.commands
            timed = [self.gnu_time, "--format=%M", f"--output={peak.name}", *first]
            seconds = self.seconds(Work([timed, *others], work.prepare))
            return Figures(seconds, int(peak.read()) / 1024)

    def in_turn(self, ours: Work, theirs: Work, turns: int, ours_per_turn: int = 1) -> tuple[Figures, Figures]:
        """Medians. A first turn warms the caches, and gives the memory."""
        memory = [self.once(work).mebibytes for work in (ours, theirs)]
        our_times: list[float] = []
        their_times: list[float] = []
        for _ in range(turns):
            our_times += [self.seconds(ours) for _ in range(ours_per_turn)]
            their_times.append(self.seconds(theirs))
        return Figures(statistics.median(our_times), memory[0]), Figures(statistics.median(their_times), memory[1])


def human_time(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_heading(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")
