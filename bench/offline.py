"""The commands that touch no network, beside a program that does nothing."""

import os
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from measure import Command, Work, human_time, print_heading, print_row
from workshop import ROOT, Workshop

RECIPES = ROOT.parent / "shared/recipes"
SMALL_RECIPE = "training/llama/hf_llama3_8b_seq8k_gpu_p5x16_pretrain"
LARGE_RECIPE = "fine-tuning/nemotron-0_7_0/verl-grpo-rlaif-nemotron-3-super-120b-lora"  # The largest of all.


def empty_program(shop: Workshop) -> Path:
    source = shop.write("empty.cpp", '#include <iostream>\nint main() { std::cout << ""; }\n')
    subprocess.run([os.environ["CXX"], "-O2", source, "-o", shop.folder / "empty"], check=True)
    return shop.folder / "empty"


def offline_work(shop: Workshop) -> Iterator[tuple[str, Command, str]]:
    """Each with the collection of recipes that it reads."""
    yield "plan examples/digits", ["plan", ROOT / "examples/digits/job.yaml"], ""
    if not RECIPES.is_dir():
        print_row("recipes", f"skipped: there is no {RECIPES}", "", "")
        return
    for title, name, collection, cluster, backend in (
        ("Llama 3 8B", SMALL_RECIPE, "v1", "slurm", "slurm"),
        ("verl GRPO", LARGE_RECIPE, "v2", "k8s", "kubernetes"),
    ):
        yield f"show the {title} recipe", ["recipes", "show", name, "run.results_dir=/results"], collection
        keys = f"{{backend: {backend}, instance_type: p5.48xlarge, image_uri: trainer, training_recipe: {name}}}"
        yield f"plan it for {backend}", ["plan", shop.write("recipe-job.yaml", keys), "--allow", "fit"], collection
        resized: Command = ["plan", shop.folder / "recipe-job.yaml", "instance_count=7", "--allow", "fit"]
        yield "plan it with another node count", resized, collection
        launch = [f"recipes={name}", f"base_results_dir={shop.folder}", f"cluster={cluster}", f"cluster_type={cluster}"]
        yield "`hyperpod --plan` it", ["hyperpod", *launch, "container=trainer", "--plan", "--allow", "fit"], collection


def measure_offline(shop: Workshop, turns: int) -> None:
    print_heading("work", "Sortie", "an empty C++ program", "ratio")
    empty = Work([[empty_program(shop)]])
    for work, arguments, collection in offline_work(shop):
        meter = replace(shop.meter, environment=shop.meter.environment | {"SORTIE_RECIPES": str(RECIPES / collection)})
        ours, theirs = meter.in_turn(Work([shop.sortie(*arguments)]), empty, turns * 40)
        print_row(work, human_time(ours.seconds), human_time(theirs.seconds), f"{ours.seconds / theirs.seconds:.1f}")
