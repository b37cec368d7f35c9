"""Run folders as each format's Sortie wrote them, which every later one must open. They are never edited.

stored/format-N is a `runs` folder less the nodes' working files, with /home/ada for the folder in which it was made.
"""

import json
import shutil
from pathlib import Path

import pytest
from beds.aws.training_job import Step

FORMATS = sorted(Path(__file__).with_name("stored").iterdir())
LOG = "loss=0.5 --epochs 2\n"


@pytest.fixture(params=FORMATS, ids=lambda folder: folder.name)
def runs(request, sortie, aws, tmp_path):
    """Puts the runs in the test's home, and gives their folders by name. The one on SageMaker has not ended."""
    shutil.copytree(request.param, sortie.home / "runs", symlinks=True)
    for file in sortie.home.glob("runs/*/*.json*"):
        file.write_text(file.read_text().replace("/home/ada", str(tmp_path)))
    (tmp_path / "project").mkdir()
    sortie.enter(aws)
    job = aws.sagemaker.add_job("sagemaker", script=[Step("Training", logs=[LOG.strip()])])
    job.save(model={"weights": "weights"}, output={"scores": "scores"})
    records = {file.parent: json.loads(file.read_text()) for file in sortie.home.glob("runs/*/run.json")}
    return {"sweep" if run.get("is_campaign") else run["name"]: folder for folder, run in records.items()}


def test_they_are_listed_as_they_were(sortie, runs):
    listed = sortie("list", "--json", check=True)

    assert listed.err == ""
    assert [(run["id"], run["backend"], run["state"], run["exit_code"]) for run in listed.json] == [
        (runs["local"].name, "local", "succeeded", 0),
        (runs["sweep"].name, "local", "succeeded", 0),
        (runs["sagemaker"].name, "sagemaker", "running", None),
        (runs["slurm"].name, "slurm", "succeeded", 0),
    ]
    assert [run["varied"] for run in listed.json[1]["runs"]] == [{"hyperparameters.epochs": each} for each in (1, 2)]


@pytest.mark.parametrize("name", ["local", "sweep", "sagemaker", "slurm"])
def test_every_command_works_on_them(sortie, runs, name):
    run, is_live = runs[name].name, name == "sagemaker"
    results = sortie.project / ("results/1" if name == "sweep" else "results")

    assert sortie.json("status", run)["state"] == ("running" if is_live else "succeeded")
    assert LOG in sortie("logs", run, check=True).out
    assert sortie.json("show", run)["id"] == run
    assert "train.py --epochs" in sortie("show", run, check=True).out
    assert sortie.json("resume", run, "--detach")["id"] == run
    assert sortie.json("stop", run)["state"] == ("stopped" if is_live else "succeeded")
    assert sortie.json("wait", run, status=int(is_live))["id"] == run
    sortie("fetch", run, "results", check=True)
    assert [(results / path).read_text() for path in ("model/weights", "output/scores")] == ["weights", "scores"]
    assert ",0.5" in sortie("metrics", run, "--csv", "--define", r"loss=loss=(\S+)", check=True).out
    sortie("report", run, check=True)
    assert [run in page.read_text() for page in sortie.project.glob("*.html")] == [True]
    plan = sortie.json("rerun", run, "--continue", "--plan")
    assert plan.get("plans", [plan])[-1]["bundle"]["files"] == ["train.py"]
    assert sortie.json("clean", run, "--checkpoints")["runs"] == [run]
    assert not runs[name].exists()


def test_they_run_again_and_compare_with_new_ones(sortie, runs):
    assert sortie("rerun", "local", "hyperparameters.epochs=3", check=True).out == LOG.replace("2", "3")

    difference = sortie.json("diff", "local", "last")

    assert ("hyperparameters.epochs", 2, 3) in [(row["key"], row["first"], row["second"]) for row in difference["keys"]]
    assert difference["files"] == []


def test_the_format_that_is_written_today_has_its_folders(sortie):
    folder = Path(sortie.json("run", sortie.job({"command": ["true"]}))["folder"])

    assert FORMATS[-1].name == f"format-{json.loads((folder / 'run.json').read_text())['format']}"


@pytest.mark.parametrize("name", ["local", "sweep-0"])
def test_one_from_a_newer_format_is_refused_and_left_as_it_is(sortie, runs, name):
    record = runs[name] / "run.json"
    record.write_text('{"format": 1000, "all else": "differs"}')
    files = {file: file.read_bytes() for file in runs[name].rglob("*") if file.is_file()}
    commands = [["status"], ["logs"], ["wait"], ["stop"], ["fetch", "out"], ["rerun"], ["resume"], ["clean"]]
    commands += [["show"], ["metrics"], ["report"], ["deploy"]]

    for command, *rest in [*commands, ["diff", "slurm"]]:
        [finding] = sortie.json(command, runs[name].name, *rest, status=3)["findings"]
        assert finding["code"] == "run.newer-format"
        assert "has format 1000" in finding["message"]
        assert "newer Sortie" in finding["hint"]
    assert "has format 1000" in sortie("list", check=True).err
    sortie("clean", "--all", check=True)
    assert {file: file.read_bytes() for file in runs[name].rglob("*") if file.is_file()} == files
