"""Help, usage errors, the starter job and the schema."""

import json
import re

import jsonschema
import pytest
import yaml
from support.command_line import commands_of, help_of
from support.engines import ROOT


def test_every_command_has_help_with_an_example(sortie):
    commands = commands_of(sortie)

    assert {"run", "plan", "check", "status", "logs", "wait", "stop", "fetch", "list", "clean"} <= set(commands)
    for command in commands:
        assert f"sortie {command}" in help_of(sortie, command).example


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        (["stauts"], "did you mean status?"),
        (["job.yaml"], "sortie run job.yaml"),
        (["run", "job.yaml", "--detatch"], "did you mean --detach?"),
        (["run", "job.yaml", "--epochs", "3"], "hyperparameters.epochs="),
        (["run"], "sortie run job.yaml"),
        (["status", "last"], "sortie list"),
        (["clean", "--older-than", "soon"], "14d"),
    ],
)
def test_bad_usage_exits_2_with_a_hint(sortie, words, hint):
    assert hint in sortie.json(*words, status=2)["findings"][0]["hint"]


def test_the_starter_job_runs_and_leaves_a_model(sortie):
    sortie("init", "new project", check=True)

    assert "epoch 3" in sortie("run", "new project/job.yaml", check=True).out
    sortie("fetch", "last", "results", check=True)
    assert json.loads((sortie.project / "results/model/model.json").read_text())["weight"] > 0.9


def test_init_overwrites_nothing(sortie):
    script = sortie.write("train.py", "mine")

    assert sortie.json("init")["files"] == ["job.yaml"]
    assert sortie.json("init", status=2)["findings"][0]["code"] == "init.exists"
    assert script.read_text() == "mine"


def test_the_schema_takes_the_examples_and_refuses_mistakes(sortie):
    schema = sortie.json("schema")
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    examples = sorted(ROOT.glob("examples/*/job.yaml"))

    assert examples
    for path in examples:
        validator.validate(yaml.safe_load(path.read_text()))
    assert validator.is_valid({"instance_count": "${vars.n}", "max_run": "90m"})
    for mistake in ({"instance_cuont": 2}, {"max_run": "soon"}, {"targets": {"a": {"distribution": "torch"}}}):
        assert not validator.is_valid(mistake)


def test_the_reference_page_is_that_of_the_key_table(sortie):
    page = sortie("schema", "--markdown", check=True).out

    assert (ROOT / "docs/job-keys.md").read_text() == page, "run: sortie schema --markdown > docs/job-keys.md"


def test_a_plan_loads_neither_libarchive_nor_the_aws_sdk(sortie):
    trace = sortie("plan", sortie.job({"command": ["true"]}), env={"LD_DEBUG": "libs"}, check=True).err

    assert "libc.so" in trace
    assert re.findall(r"find library=lib(?:archive|aws|curl)\S*", trace) == []
