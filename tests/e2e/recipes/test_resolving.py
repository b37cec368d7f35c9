"""Finding a recipe, changing it, and what the script then reads."""

import json
import shutil

import pytest

RECIPE = """\
run: {name: tiny, results_dir: "${base_results_dir}/${.name}"}
trainer:
  num_nodes: 1
  devices: 1
model:
  ranks: ${multiply:${recipes.trainer.num_nodes},${training.trainer.devices}}
  betas: [0.9, 0.95]
  hidden_size: 64
  hf_access_token: null
copy: ${trainer}
"""
NAME = "training/llama/tiny_8b_seq8k_gpu_pretrain"
IN_COLLECTION = f"recipes_collection/recipes/{NAME}.yaml"
SAVE = """\
import json, os
from omegaconf import OmegaConf
recipe = OmegaConf.to_container(OmegaConf.load("recipe.yaml"), resolve=True)
token = recipe["model"].pop("hf_access_token")
print(json.dumps({"recipe": recipe, "reversed_token": token and token[::-1]}))
"""
TOKEN = "made-up-token-123"


@pytest.fixture
def job(sortie):
    sortie.write("tiny.yaml", RECIPE)
    sortie.write("save.py", SAVE)
    sortie.write("save.sh", "python3 save.py")
    keys = {"training_recipe": "tiny.yaml", "entry_point": "save.sh", "dependencies": ["save.py"]}
    return lambda **more: sortie.job(keys | more)


def test_a_name_is_found_in_the_older_version_and_then_needs_no_repository(sortie, repository):
    repository.commit({IN_COLLECTION: RECIPE})
    repository.git("tag", "--annotate", "--message=old", "v1.3.3")
    repository.git("rm", "--quiet", IN_COLLECTION)
    repository.commit({"recipes_collection/recipes/other/new.yaml": "run: {name: new}"})
    repository.git("tag", "v2.0.9")
    first = sortie.json("recipes", "show", NAME)
    shutil.rmtree(repository.folder)

    assert sortie.json("recipes", "show", NAME, env={"PATH": "/nowhere"}) == first
    assert first["run"]["results_dir"] == "${paths.output}/tiny"


@pytest.mark.parametrize("given", [NAME.replace("8b", "9b"), "tiny_8b_seq8k_gpu_pretrain", "tiny_8b"])
def test_a_wrong_name_gets_the_nearest(sortie, repository, given):
    repository.commit({IN_COLLECTION: RECIPE})

    (finding,) = sortie.json("recipes", "show", given, status=2)["findings"]

    assert (finding["code"], finding["hint"]) == ("recipe.unknown", f"did you mean {NAME}?")


def test_the_list_is_filtered_by_every_word(sortie, repository):
    lora = "fine-tuning/qwen/hf_qwen2_7b_seq4k_gpu_lora"
    repository.commit({IN_COLLECTION: RECIPE, f"recipes_collection/recipes/{lora}.yaml": RECIPE})

    (found,) = sortie.json("recipes", "list", "QWEN", "lora")

    assert [found[key] for key in ("name", "model", "method", "nodes", "devices")] == [
        lora,
        "qwen2-7b",
        "sft-lora",
        1,
        1,
    ]
    assert sortie.json("recipes", "list", "llama", "lora") == []


def test_a_url_is_downloaded_once(sortie, repository, web, errors):
    repository.commit({"tiny.yaml": RECIPE})

    for _ in range(2):
        assert sortie.json("recipes", "show", f"{web.url}/tiny.yaml")["model"]["ranks"] == 1

    assert web.paths == ["/tiny.yaml"]
    assert errors("recipes", "show", f"{web.url}/gone.yaml") == [("download.failed", "training_recipe")]


def test_overrides_are_merged_before_anything_resolves(sortie, job):
    file = job(vars={"size": 8}, job_name="mine", recipe_overrides={"model": {"hidden_size": "${vars.size}"}})
    overrides = ["recipe.trainer.devices=4", "recipe.model.betas.1=0.99", "recipe.copy.extra=${job_name}"]

    recipe = sortie.json("plan", file, *overrides, "recipe_deletions=[model.hf_access_token]")["recipe"]

    assert recipe["model"] == {"ranks": 4, "betas": [0.9, 0.99], "hidden_size": 8}
    assert recipe["copy"] == {"num_nodes": 1, "devices": 4, "extra": "mine"}


def test_findings_point_at_the_recipe_or_at_the_override(sortie, job):
    file = job()
    sortie.write("tiny.yaml", RECIPE + "broken: ${nowhere}\n")

    findings = sortie.json("plan", file, "recipe.model.hiden_size=8", status=2)["findings"]

    places = {each["key"]: (each["file"].rsplit("/")[-1], each["line"]) for each in findings}
    assert places == {"recipe.broken": ("tiny.yaml", 11), "recipe.model.hiden_size": ("<command line>", 1)}


def test_the_job_and_the_recipe_agree_on_the_nodes(sortie, job):
    changed = sortie.json("plan", job(instance_count=3))

    assert (changed["node"]["count"], changed["recipe"]["model"]["ranks"]) == (3, 3)
    assert [each["code"] for each in changed["findings"]] == ["recipe.count-changed"]
    assert sortie.json("plan", job(), "recipe.trainer.num_nodes=2")["node"]["count"] == 2


def test_recipe_keys_without_a_recipe_are_refused(job, errors):
    assert errors("plan", job(training_recipe=None), "recipe.a=1") == [("recipe.missing", "recipe_overrides")]


def test_a_token_in_the_recipes_file_is_not_shown(sortie):
    sortie.write("tiny.yaml", RECIPE.replace("null", TOKEN) + "url: https://${model.hf_access_token}@host\n")

    recipe = sortie.json("recipes", "show", "tiny.yaml")

    assert recipe["url"] == "https://${oc.env:RECIPE_HF_ACCESS_TOKEN}@host"
    assert TOKEN not in json.dumps(recipe)
