"""What watching a job costs: the training loop, and the first node as the job grows."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial

from measure import human_time, print_heading, print_row
from workshop import ROOT, Workshop

# A loop's speed varies by more than watching costs, so it counts the CPU time of all that watches instead.
LOOP = """
import glob, os, sys, time, torch, torch.distributed as dist
dist.init_process_group("gloo", rank=0, world_size=1)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(64, 64))
def parent(pid):
    return int(open(f"/proc/{pid}/stat").read().rpartition(")")[2].split()[1])
def seconds_of_watchers():
    runner = parent(os.getppid())
    tasks = [task for pid in (runner, parent(runner)) for task in glob.glob(f"/proc/{pid}/task/*")]
    own = [task for task in glob.glob("/proc/self/task/*") if not task.endswith(f"/{os.getpid()}")]
    tasks += [task for task in own if open(task + "/comm").read().startswith("python")]
    return sum(int(open(task + "/schedstat").read().split()[0]) for task in tasks) / 1e9
def train(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        model(torch.ones(32, 64)).sum().backward()
train(6)
before, seconds = seconds_of_watchers(), float(sys.argv[1])
train(seconds)
print((seconds_of_watchers() - before) / seconds)
"""
RANKS_PER_NODE = 8


def share_of_watchers(shop: Workshop, seconds: int, setting: str) -> float:
    variables = {"SORTIE_WATCH": setting, "OMP_NUM_THREADS": "1"}
    keys = {"entry_point": shop.write("loop.py", LOOP).name, "args": [str(seconds)], "environment": variables}
    command = shop.sortie("run", shop.write("loop.json", json.dumps(keys)))
    log = subprocess.check_output(command, env=shop.meter.environment, stderr=subprocess.DEVNULL, text=True)
    return float(log.split()[-1])


def first_nodes_work(ranks: int) -> tuple[Callable[[], object], Callable[[], object]]:
    """One look at a job that waits for its last rank, and the verdict on it. Both start from the nodes' messages."""
    from sortie_node.watch.stalls import StallClock
    from sortie_node.watch.verdict import stall_verdict

    def about(rank: int) -> dict[str, object]:
        waits = rank != ranks - 1
        counts = {"0": 100 + waits, f"data-{rank % RANKS_PER_NODE}": 50, f"tensor-{rank // RANKS_PER_NODE}": 900}
        return {"counts": counts, "pending": waits}

    def look(rank: int) -> dict[str, object]:
        return {**about(rank), "moved": False, "busy": rank != ranks - 1, "prints": False, "spins": True}

    def evidence(rank: int) -> dict[str, object]:
        return {**about(rank), "rank": rank, "alive": True, "stack": [["/code/train.py", 30, "step"]] * 20}

    nodes = {f"node-{first}": range(first, first + RANKS_PER_NODE) for first in range(0, ranks, RANKS_PER_NODE)}
    looks = {host: json.dumps([look(rank) for rank in own]) for host, own in nodes.items()}
    examined = [
        json.dumps({"host": host, "roots": ["/code"], "oom_kills": 0, "ranks": [evidence(rank) for rank in own]})
        for host, own in nodes.items()
    ]
    clock = StallClock(nodes)

    def one_look() -> None:
        for host, message in looks.items():
            clock.add(host, json.loads(message))
        clock.tick()
        assert clock.quiet_ticks > 0

    def verdict() -> None:
        assert stall_verdict([json.loads(each) for each in examined], [], 50).diagnosis["rank"] == ranks - 1

    return one_look, verdict


def cpu_seconds(work: Callable[[], object]) -> float:
    def once() -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    return statistics.median(once() for _ in range(9))


def measure_watching(shop: Workshop, turns: int) -> None:
    on, off = map(partial(share_of_watchers, shop, 10 * turns), ("on", "off"))
    print_heading("beside a training loop", "share of one core")
    print_row("the supervisor, the runner and the probe", f"{on:.3%}")
    print_row("the same with `SORTIE_WATCH: off`", f"{off:.3%}")
    print_row("watching", f"{on - off:.3%}: {'meets' if on - off < 0.01 else 'misses'} the goal of 1%")

    sys.path.insert(0, str(ROOT / "runner"))
    print_heading("simulated ranks", "the first node's look", "for each rank", "a stall's verdict", "for each rank")
    for ranks in (32, 128, 512, 2048):
        times = map(cpu_seconds, first_nodes_work(ranks))
        print_row(
            f"{ranks:,}", *(text for each in times for text in (human_time(each), f"{each / ranks * 1e6:.1f} µs"))
        )
