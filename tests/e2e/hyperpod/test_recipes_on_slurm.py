"""Recipes of the repository families on two nodes of real Slurm, with stand-ins for the training code."""

import json

import pytest
from support.engines import environment
from support.repository import Repository

TOKEN = "hf_" + "madeup" * 6

# Finds its file as Hydra does: a relative --config-path starts at the script's folder.
PRETRAIN = """
import json, os, pathlib, sys
import neighbour
options = dict(word.split("=", 1) for word in sys.argv[1:])
recipe = pathlib.Path(__file__).parent / options["--config-path"] / options["--config-name"]
place = [os.environ[name] for name in ("RANK", "WORLD_SIZE")]
print("seen", json.dumps([place, os.environ["RECIPE_HF_ACCESS_TOKEN"][::-1], recipe.read_text()]))
"""

# Like the real one, it takes the count of devices from the text of the file, and the rest from Slurm.
TRAIN = """#!/usr/bin/env bash
source ./train_setup.sh
count=$(awk '/devices:/ {print $2}' "conf/$CONF_FILE.yaml")
echo "seen $SLURM_NODEID of $SLURM_NTASKS and $SLURM_NNODES, $count devices, compile $COMPILE, hosts" $hosts
"""


@pytest.fixture
def repository(sortie, slurm, tmp_path):
    sortie.enter(slurm)
    made = Repository(tmp_path / "training-code")
    sortie.env.update(TRAINING_ADAPTER_GIT=made.folder, TRAINING_NEURON_GIT=made.folder)
    return made


def seen_by_nodes(sortie):
    sortie("wait", "last", check=True)
    return sorted(line.split("seen ", 1)[1] for line in sortie("logs", "last").out.splitlines() if "seen " in line)


def test_an_adapter_recipe_reaches_its_script_on_every_node(launcher, sortie, repository):
    sortie.add_to_path(environment("torch") / "bin")
    repository.commit({"examples/llama/llama_pretrain.py": PRETRAIN, "examples/llama/neighbour.py": ""})

    launcher("recipes.trainer.devices=1", f"recipes.model.hf_access_token={TOKEN}", check=True)

    seen = [json.loads(line) for line in seen_by_nodes(sortie)]
    assert [place for place, _, _ in seen] == [["0", "2"], ["1", "2"]]
    for _, token, recipe in seen:
        assert token == TOKEN[::-1]
        assert "${oc.env:RECIPE_HF_ACCESS_TOKEN}" in recipe
        assert f"{sortie.project}/results/tiny" in recipe


def test_a_trainium_recipe_runs_train_sh_once_on_every_node(launcher, sortie, repository):
    repository.commit({"examples/train.sh": TRAIN, "examples/train_setup.sh": "hosts=$(scontrol show hostname)\n"})

    launcher("recipes=training/llama/neuron", "instance_type=trn1.32xlarge", "recipes.run.compile=1", check=True)

    assert seen_by_nodes(sortie) == [f"{rank} of 2 and 2, 32 devices, compile 1, hosts n1 n2" for rank in (0, 1)]
