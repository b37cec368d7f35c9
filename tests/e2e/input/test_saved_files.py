"""Each kind of file that users write, as people really save it."""

import json
import os
import re
from datetime import UTC, datetime

import pytest

JOB = "job_name: a\nentry_point: train.py\nsource_dir: src\n"
SETTINGS = "backend: slurm\ninstance_count: 2\nmax_run: 3600\nwait: false\nenvironment:\n  NAME: café\n"
RECIPE = """\
run:
  name: café
  model_type: hf
trainer:
  num_nodes: 2
  devices: 4
model:
  model_type: llama_v3
  tensor_model_parallel_size: 2
"""
ON_SLURM = {"backend": "slurm", "instance_type": "p5.48xlarge", "job_name": "a", "allow": ["fit"]}
LAUNCHER = """\
cluster_type: slurm
instance_type: p5.48xlarge
dry_run: false
defaults:
  - recipes: tiny
cluster:
  mem: 64
  job_name_prefix: lab-
base_results_dir: /results
env_vars:
  NAME: café
"""
PLAN = ("plan", "job.yaml")

# The file's name and clean text, the other files that it needs, and the command that reads it.
YAML_FILES = {
    "job": ("job.yaml", SETTINGS + JOB, {}, PLAN),
    "arguments": (
        "values.yaml",
        "epochs: 3\nopt:\n  name: café\n",
        {"job.yaml": JOB + "backend: slurm\nhyperparameters: values.yaml"},
        PLAN,
    ),
    "sortie.yaml": ("sortie.yaml", SETTINGS, {"job.yaml": JOB}, PLAN),
    "config.yaml": ("../user/.config/sortie/config.yaml", SETTINGS, {"job.yaml": JOB}, PLAN),
    "recipe": ("tiny.yaml", RECIPE, {"job.yaml": json.dumps(ON_SLURM | {"training_recipe": "tiny.yaml"})}, PLAN),
    "hyperpod": (
        "recipes_collection/config.yaml",
        LAUNCHER,
        {"recipes_collection/recipes/tiny.yaml": RECIPE},
        ("hyperpod", "--plan", "--allow", "fit"),
    ),
}
ENCODINGS = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 BE": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "no last line end": lambda text: text.rstrip(),
    "trailing blanks": lambda text: text.replace("\n", "  \n") + " \n\n",
}
YAML_FORMS = ENCODINGS | {
    "document marks": lambda text: f"%YAML 1.1\n---\n{text}...\n",
    "empty last document": lambda text: f"---\n{text}---\n",
    "quoted numbers": lambda text: re.sub(r": (\d+|false)\n", r': "\1"\n', text),
}
# What is done to the text; the finding's code, and words of its cause and of its fix.
SPOILT = {
    "tab": (lambda text: text.replace("\n  ", "\n\t"), "config.tab", "tab", "spaces"),
    "smart quotes": (lambda text: text.replace("café", "“café”"), "config.smart-quotes", "curly", "straight"),
    "Windows-1252": (lambda text: text.encode("cp1252"), "config.encoding", "Windows-1252", "UTF-8"),
    "shell variable": (
        lambda text: text.replace("café", "x-${HOME}"),
        "config.missing-key",
        "${HOME}",
        "${oc.env:HOME}",
    ),
    "hard space": (lambda text: text.replace(": café", ":\u00a0café"), "config.non-breaking-space", "U+00A0", "type"),
}


@pytest.fixture(autouse=True)
def script(sortie):
    sortie.write("src/train.py", "")


@pytest.fixture(params=YAML_FILES)
def saved(request, sortie):
    """Saves one kind of file in a given way, and returns the answer of the command that reads it."""
    name, clean, others, words = YAML_FILES[request.param]
    for other, text in others.items():
        sortie.write(other, text)

    def answer(change, status=0):
        sortie.write(name, change(clean))
        return sortie.json(*words, status=status)

    answer.file_name = os.path.basename(name)
    return answer


def what_runs(plan):
    text = json.dumps([plan["node"], plan["script"], plan["job"].get("wait")])
    run_id = re.search(r"/(?:runs|results)/(\w{10})\b", text)[1]
    return text.replace(run_id, "ID").replace(plan["bundle"]["digest"], "DIGEST")


def summary(answer):
    return [(each["code"], each["key"]) for each in answer["findings"]]


def test_a_file_means_the_same_however_it_was_saved(saved):
    clean = saved(str)
    assert "caf\\u00e9" in json.dumps(clean)

    for form, change in YAML_FORMS.items():
        answer = saved(change)
        assert (what_runs(answer), summary(answer)) == (what_runs(clean), summary(clean)), form


def test_a_spoilt_file_gets_its_place_the_cause_and_the_fix(saved):
    for form, (change, code, cause, fix) in SPOILT.items():
        errors = [each for each in saved(change, status=2)["findings"] if each["severity"] == "error"]
        assert [each["code"] for each in errors] == [code], form
        assert errors[0]["file"].endswith(saved.file_name), form
        assert errors[0]["line"] > 1, form
        assert cause in errors[0]["message"], form
        assert fix in errors[0]["hint"], form


@pytest.mark.parametrize("form", ["BOM", "PowerShell"])
def test_a_piped_job_may_be_saved_in_any_way(sortie, form):
    plan = sortie.json("plan", "-", input=ENCODINGS[form](JOB + SETTINGS))

    assert plan["node"]["env"]["NAME"] == "café"


def test_a_sortieignore_means_the_same_however_it_was_saved(sortie):
    for name in ("données/a", "last.ckpt", "keep.ckpt"):
        sortie.write(f"src/{name}", "")
    sortie.write("job.yaml", JOB)
    rules = "*.ckpt\ndonnées/\n!keep.ckpt\n"

    for form, change in ENCODINGS.items():
        sortie.write("src/.sortieignore", change(rules))
        assert sortie.json(*PLAN)["bundle"]["files"] == [".sortieignore", "keep.ckpt", "train.py"], form

    sortie.write("src/.sortieignore", rules.encode("cp1252"))
    [finding] = sortie.json(*PLAN, status=2)["findings"]
    assert (finding["code"], os.path.basename(finding["file"]), finding["line"]) == (
        "config.encoding",
        ".sortieignore",
        2,
    )


def test_a_secret_is_the_same_however_its_file_was_saved(sortie):
    names = [f"S{index}" for index in range(len(ENCODINGS))]
    for name, change in zip(names, ENCODINGS.values(), strict=True):
        sortie.write(name, change("made-up sécret\n"))
    script = "import os, sys; print([os.environ[name][::-1] for name in sys.argv[1:]])"
    job = sortie.job(
        {"command": ["python3", "-c", script, *names], "secrets": {name: {"file": name} for name in names}}
    )

    assert sortie("run", job, check=True).out == f"{['made-up sécret'[::-1]] * len(names)}\n"


@pytest.mark.parametrize("content", ["made-up sécret".encode("cp1252"), b"made-up\0bytes"])
def test_a_secret_that_is_no_text_is_refused_and_not_shown(sortie, content):
    sortie.write("key", content)

    reply = sortie("run", sortie.job({"command": ["true"], "secrets": {"KEY": {"file": "key"}}}), "--json")

    assert (reply.status, summary(reply.json)) == (2, [("secret.not-text", "secrets.KEY")])
    assert "made-up" not in reply.out + reply.err


def test_a_job_runs_in_a_folder_of_any_name(sortie):
    folder = '-日本 it\'s "$x" ${a} *[b]? 100%j a\\b a:b,c #\n{d}'
    sortie.write(f"{folder}/src/train.sh", 'cat "$SM_CHANNEL_DATA/file"; echo "$@"')
    sortie.write(f"{folder}/data/file", "input\n")
    sortie.write(f"{folder}/values.yaml", "lr: 1")
    keys = {
        "entry_point": "train.sh",
        "source_dir": "src",
        "inputs": {"data": "data"},
        "hyperparameters": "values.yaml",
    }
    job = sortie.job(keys, f"./{folder}/job.yaml")
    sortie.home = sortie.env["SORTIE_HOME"] = sortie.project / folder / "home"

    assert sortie("run", job, check=True).out == sortie("rerun", "last", check=True).out == "input\n--lr 1\n"


def test_a_folder_whose_name_is_not_utf8_is_named_before_anything_starts(sortie):
    folder = os.fsdecode("café".encode("cp1252"))
    sortie.write(f"{folder}/data/file", "")

    answer = sortie.json("run", sortie.job({"command": ["true"], "inputs": "data"}, f"{folder}/job.yaml"), status=2)

    assert summary(answer) == [("path.not-utf8", "")]


@pytest.mark.parametrize(
    ("locale", "zone"), [("C", "EAST-14"), ("de_DE.ISO-8859-1", "WEST+12"), ("tr_TR.UTF-8", ":no")]
)
def test_neither_locale_nor_time_zone_changes_a_plan(sortie, locale, zone):
    sortie.write("job.yaml", "command: [x]\nbackend: LOCAL\nhyperparameters: {lr: 0.5, steps: 12000, TITLE: é}")

    before = datetime.now(UTC).replace(microsecond=0)
    plan = sortie.json(*PLAN, env={"LC_ALL": locale, "LANG": locale, "TZ": zone})

    assert plan["node"]["args"] == ["--TITLE", "é", "--lr", "0.5", "--steps", "12000"]
    named = datetime.strptime(plan["name"][2:21], "%Y-%m-%d-%H-%M-%S").replace(tzinfo=UTC)
    assert before <= named <= datetime.now(UTC)


@pytest.mark.parametrize(
    ("written", "passed"), [("017", "15"), ("1.10", "1.1"), ("12:30:00", "45000"), ("no", "False")]
)
def test_a_value_that_yaml_changes_draws_a_warning_wherever_it_reaches_the_script(sortie, written, passed):
    sortie.write("values.yaml", f"filed: {written}")
    sortie.write("tiny.yaml", f"own: {written}\nover: 1")
    sortie.write(
        "job.yaml",
        f"{JOB}training_recipe: tiny.yaml\nhyperparameters: values.yaml\nvars:\n  v: {written}\n  unused: {written}\n"
        "args: ['--v=${vars.v}', '${vars.v}']",
    )

    answer = sortie.json("check", "job.yaml", f"hyperparameters.typed={written}", f"recipe.over={written}")

    keys = ["args[0]", "hyperparameters.filed", "hyperparameters.typed", "recipe.over", "recipe.own"]
    assert sorted(summary(answer)) == [("config.changed-value", key) for key in keys]
    assert all(f"becomes {passed}" in each["message"] and f'"{written}"' in each["hint"] for each in answer["findings"])
    assert {f"--v={passed}", written} <= {*answer["node"]["args"]}


def test_the_source_text_of_a_value_outlasts_a_rerun_and_a_sweep(sortie):
    sortie.write(
        "job.yaml",
        "command: [sh, -c, 'echo $TIME $0 $@']\nargs: [017, 1.10, no, .inf]\n"
        "environment:\n  TIME: 12:30:00\nhyperparameters: {on: .inf}",
    )
    printed = "12:30:00 017 1.10 no .inf --on inf\n"

    assert sortie("run", "job.yaml", check=True).out == printed
    assert sortie("rerun", "last", check=True).out == printed
    [member] = sortie.json("run", "job.yaml", "sweep.grid={vars.a: [1]}")["runs"]
    assert sortie("logs", member["id"], check=True).out == printed


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("instance_count: 010", "config.changed-value", "becomes 8"),
        ('args: ["C:\\new"]', "config.changed-value", "single quotes"),
        ('environment: {A: "D:\\temp"}', "config.changed-value", "single quotes"),
        ("hyperparameters: {lr: 0,001}", "argument.stray-comma", "0.001"),
        ("inputs: $SCRATCH/data", "input.missing", "${oc.env:SCRATCH}"),
        ("hyperparameters: $HOME/values.yaml", "job.missing-file", "${oc.env:HOME}"),
        ("requirements: src\\needs.txt", "code.missing", "forward slashes"),
    ],
)
def test_a_habit_from_elsewhere_is_named(sortie, line, code, words):
    sortie.write("job.yaml", JOB + line)

    [finding] = sortie("check", "job.yaml", "--json").json["findings"]

    assert finding["code"] == code
    assert words in finding["message"] + finding["hint"]
