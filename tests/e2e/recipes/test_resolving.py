"""Finding a recipe, changing it, and what the script then reads."""

import json
import shutil

import pytest
from omegaconf import OmegaConf
from support.engines import ROOT, environment, shared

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
HUB_TOKEN = "hf_" + "madeUp" * 6


@pytest.fixture
def job(sortie):
    sortie.write("tiny.yaml", RECIPE)
    sortie.write("save.py", SAVE)
    sortie.write("save.sh", "python3 save.py")
    keys = {"training_recipe": "tiny.yaml", "entry_point": "save.sh", "dependencies": ["save.py"]}
    return lambda **more: sortie.job(keys | more)


def seen_by_script(reply):
    return next(json.loads(line[line.index("{") :]) for line in reply.out.splitlines() if '{"recipe"' in line)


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


def test_a_url_is_downloaded_once_for_each_launch(sortie, repository, web, errors):
    sweep = {"grid": {"instance_count": [1, 2]}}
    job = sortie.job({"training_recipe": f"{web.url}/tiny.yaml", "entry_point": "train.py", "sweep": sweep})
    sortie.write("train.py", "")

    for edition in (1, 2):
        repository.commit({"tiny.yaml": f"{RECIPE}edition: {edition}\n"})
        assert [plan["recipe"]["edition"] for plan in sortie.json("plan", job)["plans"]] == [edition, edition]

    assert web.paths == ["/tiny.yaml"] * 2
    assert errors("recipes", "show", f"{web.url}/gone.yaml") == [("download.failed", "training_recipe")]


def test_a_download_may_be_saved_in_any_way_but_not_be_past_the_limit(sortie, repository, web, errors):
    (repository.folder / "windows.yaml").write_bytes(RECIPE.replace("\n", "\r\n").encode("utf-16"))
    (repository.folder / "huge.yaml").write_text(RECIPE + "#" * (16 << 20))

    assert sortie.json("recipes", "show", f"{web.url}/windows.yaml")["model"]["ranks"] == 1
    assert errors("recipes", "show", f"{web.url}/huge.yaml") == [("download.too-large", "training_recipe")]


def test_overrides_may_use_the_values_of_a_sweep(sortie, job):
    for name in ("part-7", "part-9"):
        sortie.write(f"data/{name}", "")
    name = r"${sweep.number}-${trainer.devices} \${sweep.index} \\${sweep.index}"
    overrides = {
        "run": {"name": name},
        "model": {"hidden_size": "${sweep.index}", "betas": ["${add:${sweep.index},5}"]},
    }
    file = job(recipe_overrides=overrides, sweep={"files": {"vars.part": "data/*"}})

    recipes = [plan["recipe"] for plan in sortie.json("plan", file)["plans"]]

    assert [(each["run"]["name"], each["model"]["hidden_size"], each["model"]["betas"]) for each in recipes] == [
        (r"7-1 ${sweep.index} \0", 0, [5]),
        (r"9-1 ${sweep.index} \1", 1, [6]),
    ]


def test_a_job_of_a_sweep_reads_its_own_index_in_the_recipe(sortie, job):
    sortie.add_to_path(environment("torch") / "bin")
    file = job(recipe_overrides={"model": {"hidden_size": "${sweep.index}"}}, sweep={"each": [{}, {}]})

    last = sortie.json("run", file)["runs"][1]

    assert json.loads(sortie("logs", last["id"], check=True).out)["recipe"]["model"]["hidden_size"] == 1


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


@pytest.mark.parametrize(("before", "after"), [(4, 2), (3, 1), ("${training_config.trainer.nnodes}", 2)])
def test_rays_workers_follow_the_nodes_less_a_head_that_is_one_of_them(sortie, job, before, after):
    recipe = {
        "run": {"name": "tiny", "model_type": "verl"},
        "training_config": {"trainer": {"nnodes": 4, "n_gpus_per_node": 8}},
        "ray_cluster": {"worker_nodes": {"replicas": before}},
    }
    file = job(backend="kubernetes", instance_type="p5.48xlarge", image_uri="trainer", instance_count=2)
    sortie.write("tiny.yaml", json.dumps(recipe))

    planned = sortie.json("plan", file, "--allow", "fit")["recipe"]

    assert planned["training_config"]["trainer"]["nnodes"] == 2
    assert planned["ray_cluster"]["worker_nodes"]["replicas"] == after


def test_recipe_keys_without_a_recipe_are_refused(job, errors):
    assert errors("plan", job(training_recipe=None), "recipe.a=1") == [("recipe.missing", "recipe_overrides")]


def test_omegaconf_reads_what_the_plan_showed(sortie, job):
    awkward = ["\\${not.a.reference}", "a\\\\${vars.x}", "no", "1e3", "12:30", 1e-5, "é\n\t'\"", "", {}, None]
    file = job(vars={"x": 1}, recipe_overrides={"awkward": awkward, "folder": "${paths.model}/m"})

    seen = seen_by_script(sortie("run", file, check=True))["recipe"]

    assert seen["awkward"] == ["${not.a.reference}", "a\\1", *awkward[2:]]
    (run,) = (sortie.home / "runs").glob("[!.]*")
    assert (seen["folder"], seen["run"]["results_dir"]) == (f"{run}/model/m", f"{run}/output/tiny")
    assert not (sortie.project / "recipe.yaml").exists()


def test_omegaconf_reads_back_a_public_recipe_of_each_folder(sortie):
    files = {file.parent: file for file in sorted(shared("recipes").glob("*/recipes_collection/recipes/**/*.yaml"))}
    assert files
    for file in files.values():
        show = ("recipes", "show", file, "run.results_dir=/out")
        read_back = OmegaConf.to_container(OmegaConf.create(sortie(*show, check=True).out), resolve=True)
        assert json.loads(json.dumps(read_back)) == sortie.json(*show), file


@pytest.mark.parametrize("written", [TOKEN, "${oc.env:MY_TOKEN}", "${vars.key}"])
def test_a_token_reaches_the_script_and_nothing_else(sortie, job, stored_bytes, written):
    sortie.env["MY_TOKEN"] = TOKEN
    file = job(
        recipe_overrides={"model": {"hf_access_token": written}}, vars={"key": TOKEN} if "vars" in written else {}
    )
    sortie.write(file, json.dumps(json.loads((sortie.project / file).read_text())))

    run = sortie("run", file, check=True)
    others = [sortie("plan", file, "--json"), sortie("plan", file), sortie("plan", file, "recipe.model.bets=1")]

    assert seen_by_script(run)["reversed_token"] == TOKEN[::-1]
    assert not any(TOKEN in str(reply) for reply in (run, *others))
    assert TOKEN.encode() not in stored_bytes()


@pytest.mark.parametrize(
    ("model", "variables"),
    [
        ({"hf_access_token": "${vars.key}"}, {"key": HUB_TOKEN, "url": f"https://{HUB_TOKEN}@host"}),
        ({"hf_access_token": HUB_TOKEN[:3] + "${vars.rest}"}, {"rest": HUB_TOKEN[3:]}),
        ({"mirror": "https://${vars.key}@host"}, {"key": HUB_TOKEN}),
        ({"mirror": "${vars.url}"}, {"url": f"https://{HUB_TOKEN}@host"}),
    ],
)
def test_a_token_that_is_spliced_in_through_vars_is_not_shown_or_stored(sortie, job, stored_bytes, model, variables):
    file = job(recipe_overrides={"model": model}, vars=variables)

    said = [sortie(command, file, "--json", check=True) for command in ("plan", "run")]

    [secret] = said[0].json["job"]["secrets"]
    again = sortie.json("rerun", "last", "--plan", env={secret: HUB_TOKEN})
    assert again["recipe"]["model"] == said[0].json["recipe"]["model"]
    assert not any(HUB_TOKEN[3:] in str(reply) for reply in said)
    assert HUB_TOKEN[3:].encode() not in stored_bytes()


def test_a_token_that_is_copied_into_a_variable_becomes_a_secret(sortie, job, stored_bytes):
    sortie.write("save.py", "import os; print(os.environ['HUB'][::-1])")
    keys = {"recipe_overrides": {"model": {"hf_access_token": "${vars.key}"}}, "vars": {"key": TOKEN}}
    file = job(**keys, environment={"HUB": "Bearer ${vars.key}"})

    plan, run = sortie("plan", file, "--json", check=True), sortie("run", file, check=True)

    assert f"Bearer {TOKEN}"[::-1] in run.out
    assert TOKEN not in f"{plan}{run}"
    assert TOKEN.encode() not in stored_bytes()


def test_a_token_that_is_copied_into_any_other_key_is_refused(sortie, job):
    file = job(recipe_overrides={"model": {"hf_access_token": TOKEN}}, args=[f"--login={TOKEN}"])

    reply = sortie("plan", file, "--json")

    errors = [(each["code"], each["key"]) for each in reply.json["findings"] if each["severity"] == "error"]
    assert errors == [("secret.copied", "args[0]")]
    assert TOKEN not in str(reply)


def test_a_token_in_the_recipes_file_is_not_shown(sortie):
    sortie.write("tiny.yaml", RECIPE.replace("null", TOKEN) + "url: https://${model.hf_access_token}@host\n")

    recipe = sortie.json("recipes", "show", "tiny.yaml")

    assert recipe["url"] == "https://${oc.env:RECIPE_HF_ACCESS_TOKEN}@host"
    assert TOKEN not in json.dumps(recipe)


@pytest.mark.slow
def test_the_example_recipe_trains_on_two_nodes(sortie):
    sortie.add_to_path(environment("torch") / "bin")

    run = sortie.json("run", ROOT / "examples/recipe/job.yaml")

    sortie("fetch", run["id"], "results", check=True)
    metrics = json.loads((sortie.project / "results/output/spirals/metrics.json").read_text())
    assert metrics["ranks"] == 2
    assert metrics["accuracy"] >= 0.95
    assert (sortie.project / "results/model/model.pt").stat().st_size > 0


def test_a_token_is_masked_in_a_line_that_cannot_be_read(sortie):
    sortie.write("tiny.yaml", f"model: {{hf_access_token: {TOKEN}, ]")

    reply = sortie("recipes", "show", "tiny.yaml")

    assert "hf_access_token: ***" in reply.err
    assert TOKEN not in reply.err


def test_a_long_name_with_a_capital_is_no_token(sortie, job):
    name = "hf_llama3_8B_seq8k_gpu_pretrain"

    assert sortie.json("plan", job(), f"recipe.run.name={name}")["recipe"]["run"]["name"] == name


def test_a_rerun_takes_the_token_from_its_variable(sortie, job, stored_bytes):
    sortie("run", job(), f"recipe.model.hf_access_token={TOKEN}", check=True)

    again = sortie("rerun", "last", env={"RECIPE_HF_ACCESS_TOKEN": TOKEN + "4"}, check=True)

    assert seen_by_script(again)["reversed_token"] == "4" + TOKEN[::-1]
    assert TOKEN.encode() not in stored_bytes()


def test_a_files_ending_may_be_in_capitals(sortie):
    sortie.write("TINY.YAML", RECIPE)

    assert sortie.json("recipes", "show", "TINY.YAML")["run"]["name"] == "tiny"


def test_the_launchers_spelling_of_an_override_is_shown_ours(sortie, job):
    [finding] = sortie.json("plan", job(), "recipes.model.hidden_size=8", status=2)["findings"]

    assert "recipe.KEY=VALUE" in finding["hint"]
