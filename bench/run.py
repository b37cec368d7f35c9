"""Times Sortie beside a peer, as whole processes that take turns, and prints medians and ratios."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from beds.aws.server import Aws

ROOT = Path(__file__).resolve().parents[1]
SORTIE = ROOT / "build/release/bin/sortie"

RECIPES = ROOT.parent / "shared/recipes/v1"

Command = Sequence[str | Path]


@dataclass
class Comparison:
    work: str
    sortie: Command
    peer_name: str
    peer: Sequence[Command]  # Started together.
    share_of_runs: float = 1.0


def seconds(commands: Sequence[Command], environment: dict[str, str]) -> float:
    quiet = subprocess.DEVNULL
    start = time.perf_counter()
    processes = [subprocess.Popen(each, env=environment, stdout=quiet, stderr=quiet) for each in commands]
    if any([process.wait() for process in processes]):  # noqa: C419 (all must be waited for)
        raise SystemExit(f"failed: {commands}")
    return time.perf_counter() - start


def empty_program(folder: Path) -> Path:
    source = folder / "empty.cpp"
    source.write_text('#include <iostream>\nint main() { std::cout << ""; }\n')
    subprocess.run([os.environ["CXX"], "-O2", source, "-o", folder / "empty"], check=True)
    return folder / "empty"


def cloud_job(folder: Path) -> Path:
    (folder / "train.py").write_text("print('training')\n")
    (folder / "cloud.yaml").write_text(
        "{backend: sagemaker, region: us-west-2, role: 'arn:aws:iam::123456789012:role/Training',"
        " entry_point: train.py, framework_version: 2.5.1, instance_type: ml.g5.xlarge}"
    )
    return folder / "cloud.yaml"


def offline_work(folder: Path) -> Iterator[tuple[str, Command]]:
    yield "plan examples/digits", ["plan", ROOT / "examples/digits/job.yaml"]
    yield "plan a one-file job for SageMaker", ["plan", cloud_job(folder)]
    if not RECIPES.is_dir():
        print(f"skipped the recipes: there is no {RECIPES}", file=sys.stderr)
        return
    name = "training/llama/hf_llama3_8b_seq8k_gpu_p5x16_pretrain"
    yield "show a recipe", ["recipes", "show", name, "run.results_dir=/results"]
    job = folder / "recipe-job.yaml"
    job.write_text(f"{{backend: slurm, instance_type: p5.48xlarge, training_recipe: {name}}}")
    yield "plan a recipe for Slurm", ["plan", job, "--allow", "fit"]
    launch = [f"recipes={name}", f"base_results_dir={folder}"]
    yield "hyperpod --plan", ["hyperpod", *launch, "--plan", "--allow", "fit"]


def comparisons(folder: Path) -> Iterator[Comparison]:
    empty: list[Command] = [[empty_program(folder)]]
    for work, arguments in offline_work(folder):
        yield Comparison(work, [SORTIE, *arguments], "an empty C++ program", empty)
    submit: Command = [SORTIE, "run", cloud_job(folder), "--detach"]
    yield Comparison("submit a one-file job to a loopback SageMaker", submit, "an empty C++ program", empty, 0.25)

    script, job = folder / "nothing.py", folder / "job.yaml"
    script.write_text("")
    job.write_text("{entry_point: nothing.py, distribution: torchrun, instance_count: 2}")
    torchrun = ["torchrun", "--nnodes=2", "--master-addr=127.0.0.1", "--master-port=29511"]
    nodes: list[Command] = [[*torchrun, f"--node-rank={rank}", script] for rank in (0, 1)]
    yield Comparison("run an empty script on two nodes", [SORTIE, "run", job], "bare torchrun", nodes, 0.05)

    sdk = subprocess.check_output([ROOT / "dev", "env", "sdk"], text=True).strip()
    python = [f"{sdk}/bin/python", "-c"]
    find_package = f"import sys; sys.path.insert(0, {str(ROOT / 'python')!r})"
    for ours in ("import sortie", "from sortie.pytorch import PyTorch"):
        importing = [*python, f"{find_package}; {ours}"]
        yield Comparison(ours, importing, "an empty Python", [[*python, find_package]], 0.25)
    yield Comparison(ours, importing, "the same from the SDK", [[*python, ours.replace("sortie", "sagemaker")]], 0.025)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200, help="for the quick comparisons; the slow ones take fewer")
    runs = parser.parse_args().runs
    torch = subprocess.check_output([ROOT / "dev", "env", "torch"], text=True).strip()

    print("| work | Sortie | peer | the peer's time | ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, Aws() as aws:
        environment = {"PATH": f"{torch}/bin:/usr/bin:/bin", "HOME": folder, "SORTIE_RECIPES": str(RECIPES), **aws.env}
        for each in comparisons(Path(folder)):
            turns = range(1 + max(1, round(runs * each.share_of_runs)))
            times = [(seconds([each.sortie], environment), seconds(each.peer, environment)) for _ in turns]
            # The first turn only warms the caches.
            ours, theirs = (statistics.median(side) * 1000 for side in zip(*times[1:], strict=True))
            print(f"| {each.work} | {ours:.1f} ms | {each.peer_name} | {theirs:.1f} ms | {ours / theirs:.2f} |")


if __name__ == "__main__":
    main()
