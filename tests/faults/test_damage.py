"""Each file of a run's folder is damaged in turn. That is reported or made up for, and harms no other run."""

import random
import shutil
from pathlib import Path

import pytest
from support.training_jobs import job_file

from faults import DEPTH, SEED

SAMPLE = 8
HARMS = {
    "missing": None,
    "emptied": lambda data: b"",
    "truncated": lambda data: data[: len(data) // 2],
    "cut to its first line": lambda data: b"".join(data.splitlines(True)[:1]),
    "garbage": lambda data: random.Random(0).randbytes(200),
    "other JSON": lambda data: b"{}\n",
}
# What Sortie itself reads back. The scripts' own files only ever harm themselves.
RECORDS = ("*.json", "*.jsonl", "*.lock", "sources/*", "nodes/*/output/result.json")


def harm(file, how):
    """In place, so that it reaches any hard link to the file."""
    if HARMS[how]:
        file.write_bytes(HARMS[how](file.read_bytes()))
    else:
        file.unlink()


def states(run):
    return {each["id"]: each["state"] for each in [run, *run.get("runs", [])]}


def forget_the_end(folder):
    """As when no command has looked since the job ended, so that all its files still matter."""
    events = folder / "events.jsonl"
    events.write_text("".join(line for line in events.read_text().splitlines(True) if '"ended",' not in line))


@pytest.fixture(params=["local", "sagemaker"])
def job(request, sortie, aws):
    """Writes a job that succeeds. Its `starts` says how many there have been."""
    sortie.enter(aws)
    sortie.write("train.py", f"open({str(sortie.project / 'starts')!r}, 'a').write('.')")

    def write(**keys):
        return sortie.job({"entry_point": "train.py", **keys}) if request.param == "local" else job_file(sortie, **keys)

    write.starts = lambda: len(aws.sagemaker.jobs) or len((sortie.project / "starts").read_text())
    return write


@pytest.mark.parametrize("victim", ["run", "sweep", "job of a sweep"])
@pytest.mark.sampled
def test_damage_is_reported_or_made_up_for_and_harms_no_other_run(sortie, job, victim, tmp_path):
    sweep = {"sweep": {"grid": {"hyperparameters.seed": [1, 2]}}}
    for keys in ({}, sweep) * 2:
        sortie("run", job(**keys), "--detach", check=True)
        sortie("wait", "last", check=True)
    *bystanders, run, campaign = sortie.json("list")
    owner = run if victim == "run" else campaign
    folder = sortie.home / "runs" / (campaign["runs"][0] if victim == "job of a sweep" else owner)["id"]
    for each in (sortie.home / "runs").iterdir():
        forget_the_end(each)
    starts = job.starts()
    shutil.copytree(sortie.home, tmp_path / "sound", symlinks=True)
    cases = [(file, how) for pattern in RECORDS for file in sorted(folder.glob(pattern)) for how in HARMS]

    for file, how in random.Random(SEED).sample(cases, SAMPLE) if DEPTH == "sample" else cases:
        print(f"{file.relative_to(folder)} is {how}")
        shutil.rmtree(sortie.home)
        shutil.copytree(tmp_path / "sound", sortie.home, symlinks=True)
        harm(file, how)

        listed = sortie("list", "--json", check=True)
        seen = {id: state for each in listed.json for id, state in states(each).items()}
        assert all(seen[id] == "succeeded" for each in bystanders for id in states(each))
        if victim == "job of a sweep":
            assert seen[campaign["runs"][1]["id"]] == "succeeded"
        if seen.get(folder.name) != "succeeded":
            assert seen.get(folder.name, "unknown") == "unknown"
            assert f"{file.name} is missing or damaged" in listed.out + listed.err
        commands = [["status"], ["logs"], ["fetch", "out"], ["rerun", "--plan"], ["resume", "-d"], ["stop", "-d"]]
        for command, *rest in [*commands, ["clean"]]:
            reply = sortie(command, owner["id"], *rest, "--json")
            assert reply.status == 0 or (reply.status > 1 and "damaged" in reply.out), f"{command} gave {reply}"
        assert job.starts() == starts
        assert {each["id"] for each in bystanders} <= set(sortie("clean", "--all", "--json").json["runs"])
    shutil.rmtree(sortie.home)  # or the fixture would wait to stop a run that stays unknown


@pytest.mark.parametrize("lines", [1, 2])
def test_a_run_whose_events_are_cut_between_lines_is_found_again(sortie, job, lines):
    run = sortie.json("run", job())
    events = Path(run["folder"]) / "events.jsonl"
    events.write_text("".join(events.read_text().splitlines(True)[:lines]))

    status = sortie("status", run["id"], "--json", check=True)

    assert status.json["state"] == "succeeded"
    assert "events.jsonl is missing or damaged" in status.err


def test_a_job_whose_folder_is_removed_from_its_sweep_is_not_sent_again(sortie, job):
    sweep = sortie.json("run", job(sweep={"grid": {"hyperparameters.seed": [1, 2]}}))
    forget_the_end(Path(sweep["folder"]))
    shutil.rmtree(sweep["runs"][0]["folder"])

    sortie("resume", sweep["id"])

    removed, other = sortie.json("status", sweep["id"], status=1)["runs"]
    assert (removed["state"], other["state"]) == ("failed", "succeeded")
    assert "has been removed" in removed["reason"]
    assert job.starts() == 2
    assert sortie.json("clean", sweep["id"])["runs"] == [sweep["id"]]


def test_lost_logs_and_results_are_named_and_the_rest_is_still_given(sortie):
    script = 'echo "job $0"; touch "$SM_MODEL_DIR/weights" "$SM_OUTPUT_DATA_DIR/scores"'
    job = sortie.job({"command": ["sh", "-c", script, "${sweep.index}"], "sweep": {"grid": {"vars.seed": [1, 2]}}})
    sweep = sortie.json("run", job)
    for name in ("logs", "model"):
        shutil.rmtree(Path(sweep["runs"][0]["folder"]) / name)

    logs, fetched = sortie("logs", "last", check=True), sortie("fetch", "last", "out")

    assert "job 1" in logs.out
    assert logs.err.count("logs is missing or damaged") == 1
    assert (fetched.status, "model is missing or damaged" in fetched.err) == (3, True)
    assert (sortie.project / "out/0/output/scores").exists()
    assert (sortie.project / "out/1/model/weights").exists()


def test_last_is_never_an_earlier_run_in_place_of_a_damaged_one(sortie):
    job = sortie.job({"command": ["true"]})
    sortie("run", job, check=True)
    harm(sortie.home / "runs" / sortie.json("run", job)["id"] / "run.json", "garbage")

    assert sortie.json("clean", "last", status=3)["findings"][0]["code"] == "run.damaged"

    sweep = sortie.json("run", job, "sweep.grid={environment.SEED: ['1']}")
    harm(sortie.home / "runs" / sweep["runs"][0]["id"] / "run.json", "garbage")
    assert sortie("status", "last", "--json").json["id"] == sweep["id"]


def test_a_copy_of_a_runs_folder_is_not_taken_for_the_run(sortie):
    run = sortie.json("run", sortie.job({"command": ["true"]}))
    shutil.copytree(run["folder"], run["folder"] + ".copy", symlinks=True)

    listed = sortie("list", "--json", check=True)

    assert [each["id"] for each in listed.json] == [run["id"]]
    assert ".copy/run.json is missing or damaged" in listed.err


@pytest.mark.parametrize("how", ["emptied", "truncated", "garbage"])
def test_damaged_code_in_the_cache_reaches_no_new_run(sortie, how):
    sortie.write("train.py", "print('sound')")
    job = sortie.job({"entry_point": "train.py"})
    sortie("run", job, check=True)
    [cached] = sortie.home.glob("cache/bundles/*")

    harm(cached, how)

    assert sortie("run", job, check=True).out == "sound\n"


def test_damaged_code_of_one_run_spoils_no_other_run_of_the_same_code(sortie):
    sortie.write("train.py", "print('sound')")
    job = sortie.job({"entry_point": "train.py"})
    first, bystander, last = (sortie.json("run", job)["id"] for _ in range(3))
    archives = [file for run in (first, last) for file in (sortie.home / "runs" / run).rglob("*.tar.gz")]
    assert archives

    for archive in archives:
        harm(archive, "garbage")

    assert sortie("rerun", bystander, check=True).out == "sound\n"
    assert sortie("run", job, check=True).out == "sound\n"
