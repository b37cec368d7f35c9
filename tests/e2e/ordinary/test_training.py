"""Scripts that know nothing of Sortie train on two ranks from one command, and `fetch` has the model."""

import re
import shutil
import subprocess

import pytest
from support.engines import ROOT, environment

TORCHRUN = "distribution=torchrun processes_per_host=2"
SCRIPTS = {
    "plain": (f"{TORCHRUN} -- python train.py", "out/model.pt"),
    "trainer": (
        f"{TORCHRUN} -- python with_trainer.py --output_dir out --use_cpu --max_steps 30 --logging_steps 10"
        " --learning_rate 0.01",
        "out/model.safetensors",
    ),
    "lightning": ("-- python with_lightning.py --devices 2", "out/last.ckpt"),
    "accelerate": (f"{TORCHRUN} -- python with_accelerate.py", "out/model.safetensors"),
}
LOADS = """
import sys, torch, safetensors.torch
load = safetensors.torch.load_file if sys.argv[1].endswith(".safetensors") else torch.load
assert load(sys.argv[1])
"""


@pytest.mark.slow
@pytest.mark.parametrize("script", SCRIPTS)
@pytest.mark.parametrize("backend", ["local", pytest.param("slurm", marks=pytest.mark.bed("slurm"))])
def test_a_script_trains_on_two_ranks_and_its_model_is_fetched(sortie, request, backend, script):
    words, model = SCRIPTS[script]
    programs = environment("frameworks") / "bin"
    if backend == "slurm":
        sortie.enter(request.getfixturevalue("slurm"))
    sortie.add_to_path(programs)
    shutil.copytree(ROOT / "examples/ordinary", sortie.project, dirs_exist_ok=True)

    log = sortie("run", "--on", backend, *words.split(), env={"HF_HUB_OFFLINE": "1"}, check=True).out
    sortie("fetch", "last", "results", check=True)

    losses = [reading["value"] for reading in sortie.json("metrics", "last")["loss"]]
    assert sorted(re.findall(r"rank (\d) of 2", log)) == ["0", "1"]
    assert losses[-1] < losses[0]
    assert not list(sortie.project.glob("results/files/**/*.py"))
    subprocess.run([programs / "python", "-c", LOADS, sortie.project / "results/files" / model], check=True)
