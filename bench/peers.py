"""Sortie beside the tools that it replaces."""

import shutil
from dataclasses import replace
from pathlib import Path

from measure import Figures, Meter, Work, human_time, print_heading, print_row
from workshop import ROOT, Workshop

RECIPE = "recipes/v1/recipes_collection/recipes/training/llama/hf_llama3_8b_seq8k_gpu_p5x16_pretrain.yaml"
# For a one-file job: the work, its command, and how many times faster than the SDK it should be. The submit comes
# first, since it leaves the reading of the script in the cache.
GOALS = [("submit", ["run", "--detach"], 50), ("check and plan", ["plan"], 300)]
SWEEP_JOBS = 1000
JOBS_THROUGH_THE_SDK = 50
INSTANT_TORCHRUN = """
import os, sys

def main():
    words = sys.argv
    rank = next(word[-1] for word in words if word.startswith(("--node_rank=", "--node-rank=")))
    worker = words[words.index("--no_python") + 1 :] if "--no_python" in words else [sys.executable, words[-1]]
    return os.spawnve(os.P_WAIT, worker[0], worker, os.environ | {"RANK": rank})

if __name__ == "__main__":
    sys.exit(main())
"""


def show(work: str, ours: Figures, peer: str, theirs: Figures, remark: str = "") -> None:
    sides = (f"{human_time(side.seconds)}, {side.mebibytes:.0f} MiB" for side in (ours, theirs))
    print_row(work, next(sides), peer, next(sides), remark or f"{theirs.seconds / ours.seconds:.0f} times faster")


def sdk_launch(shop: Workshop, job: Path, count: int = 1) -> Work:
    return Work([[shop.sdk_bin / "python", ROOT / "bench/sdk_launch.py", job, str(count)]])


def one_file(shop: Workshop, turns: int) -> None:
    job = shop.cloud_job("one-file")
    for work, arguments, goal in GOALS:
        ours, theirs = shop.meter.in_turn(Work([shop.sortie(*arguments, job)]), sdk_launch(shop, job), turns, 10)
        ratio = theirs.seconds / ours.seconds
        remark = f"{ratio:.0f} times faster: {'meets' if ratio >= goal else 'MISSES'} the goal of {goal}"
        show(f"{work} a one-file job", ours, "the SDK submits it", theirs, remark)
    unread = Work([shop.sortie("plan", job)], shop.forget)
    ours, theirs = shop.meter.in_turn(unread, sdk_launch(shop, job), turns, 10)
    show("the same, with a script that is new or changed", ours, "the SDK submits it", theirs)


def large_source(shop: Workshop, turns: int) -> None:
    source = shop.folder / "large"
    shutil.copytree(next(shop.sdk_bin.parent.glob("lib/python3*/site-packages/pandas")), source / "pandas")
    shop.write("large/train.py", "import pandas\n")
    sizes = [path.stat().st_size for path in source.rglob("*") if path.is_file()]
    job = shop.cloud_job("large", source_dir="large")
    submit = shop.sortie("run", "--detach", job)

    def archive_size(work: Work) -> int:
        shop.forget()
        shop.meter.seconds(work)
        return max(stored.size for stored in shop.server.objects.values())

    growth = archive_size(Work([submit])) / archive_size(sdk_launch(shop, job))
    ours, theirs = shop.meter.in_turn(Work([submit], shop.forget), sdk_launch(shop, job), turns, 3)
    remark = f"{theirs.seconds / ours.seconds:.0f} times faster; the archive is {growth:.2f} times the size"
    show(f"submit {sum(sizes) / 1e6:.0f} MB in {len(sizes):,} files (pandas), cold", ours, "the SDK", theirs, remark)
    ours, theirs = shop.meter.in_turn(Work([submit]), sdk_launch(shop, job), turns, 5)
    show("the same again, unchanged", ours, "the SDK", theirs)


def recipe(shop: Workshop, turns: int) -> None:
    file = ROOT.parent / "shared" / RECIPE
    if not file.is_file():
        print_row("resolve one recipe", "skipped: there are no recipes", "", "", "")
        return
    resolve = Work([shop.sortie("recipes", "show", file, "run.results_dir=/results")])
    peer = Work([[shop.sdk_bin / "python", ROOT / "bench/omegaconf_resolve.py", file]])
    ours, theirs = shop.meter.in_turn(resolve, peer, turns * 5, 3)
    show("resolve one recipe", ours, "OmegaConf", theirs)


def sweep(shop: Workshop, turns: int) -> None:
    """The SDK's time for one more job, with its start-up taken out."""
    job = shop.cloud_job("one-file")
    one = shop.meter.seconds(sdk_launch(shop, job))
    submit = Work([shop.sortie("run", "--detach", shop.sweep_job(SWEEP_JOBS))], shop.forget)
    ours, theirs = shop.meter.in_turn(submit, sdk_launch(shop, job, 1 + JOBS_THROUGH_THE_SDK), turns)
    if (sent := shop.server.calls["CreateTrainingJob"]) != SWEEP_JOBS + 1 + JOBS_THROUGH_THE_SDK:
        raise SystemExit(f"the server saw {sent} jobs")
    ours.seconds /= SWEEP_JOBS
    theirs.seconds = (theirs.seconds - one) / JOBS_THROUGH_THE_SDK
    show(f"submit a sweep of {SWEEP_JOBS:,} jobs, for each job", ours, "the SDK in a loop", theirs)
    shop.forget()


def two_nodes(shop: Workshop, turns: int) -> None:
    script = shop.write("nothing.py", "")
    job = shop.write("local.yaml", "{entry_point: nothing.py, distribution: torchrun, instance_count: 2}")
    torchrun = ["torchrun", "--nnodes=2", "--master-addr=127.0.0.1", "--master-port=29511"]
    nodes = Work([[*torchrun, f"--node-rank={rank}", script] for rank in (0, 1)])

    def compare(work: str, meter: Meter, peer: str, turns: int) -> None:
        ours, theirs = meter.in_turn(Work([shop.sortie("run", job)]), nodes, turns)
        added = f"{ours.seconds - theirs.seconds:.2f} s added"
        print_row(work, human_time(ours.seconds), peer, human_time(theirs.seconds), added)

    compare("a local two-node run", shop.meter, "bare torchrun", turns * 3)
    # Loading PyTorch varies by more than all that Sortie adds.
    for name, text in (("__init__", ""), ("distributed/__init__", ""), ("distributed/run", INSTANT_TORCHRUN)):
        shop.write(f"instant/torch/{name}.py", text)
    instant = replace(shop.meter, environment=shop.meter.environment | {"PYTHONPATH": str(shop.folder / "instant")})
    compare("the same, with a torchrun that starts at once", instant, "that torchrun", turns * 20)


def imports(shop: Workshop, turns: int) -> None:
    def python(line: str) -> Work:
        find_package = f"import sys; sys.path.insert(0, {str(ROOT / 'python')!r})"
        return Work([[shop.sdk_bin / "python", "-c", f"{find_package}; {line}"]])

    for line in ("import sortie", "from sortie.pytorch import PyTorch"):
        ours, theirs = shop.meter.in_turn(python(line), python(line.replace("sortie", "sagemaker")), turns, 10)
        show(f"`{line}`, with Python's start", ours, "the SDK", theirs)


def measure_peers(shop: Workshop, turns: int) -> None:
    print_heading("work", "Sortie", "peer", "the peer's figures", "result")
    for comparison in (one_file, large_source, recipe, sweep, two_nodes, imports):
        comparison(shop, turns)
