"""What differs between two runs."""

import subprocess


def commit(folder):
    git = ["git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "a step"]):
        subprocess.run([*git, *words], check=True)
    return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()


def test_diff_gives_the_keys_files_and_commit_that_differ(sortie):
    for name in ("train.py", "old.py", "same.py"):
        sortie.write(f"src/{name}", "")
    job = sortie.job(
        {"entry_point": "train.py", "source_dir": "src", "hyperparameters": {"lr": 1, "to": "${paths.model}"}}
    )
    first_commit = commit(sortie.project)
    first = sortie.json("run", job)["id"]
    sortie.write("src/train.py", "pass")
    (sortie.project / "src/old.py").rename(sortie.project / "src/new.py")
    second_commit = commit(sortie.project)
    sortie("run", job, "hyperparameters.lr=2", "environment.A=b", check=True)

    found = sortie.json("diff", first, "last")

    assert found["keys"] == [
        {"key": "hyperparameters.lr", "first": 1, "second": 2, "change": "changed"},
        {"key": "environment.A", "first": None, "second": "b", "change": "added"},
    ]
    changes = {each["path"]: each["change"] for each in found["files"]}
    assert changes == {"new.py": "added", "old.py": "removed", "train.py": "changed"}
    assert (found["commit"], found["image"]) == ({"first": first_commit, "second": second_commit}, None)
    assert "hyperparameters.lr" in sortie("diff", first, "last", check=True).out


def test_a_rerun_differs_in_nothing(sortie):
    sortie.write("train.py", "")
    commit(sortie.project)
    first = sortie.json("run", sortie.job({"entry_point": "train.py"}))["id"]
    sortie.write("train.py", "edited")
    commit(sortie.project)
    sortie("rerun", "last", check=True)

    assert sortie("diff", first, "last", check=True).out == "No differences.\n"


def test_a_key_without_a_value_differs_from_none(sortie):
    first = sortie.json("run", sortie.job({"command": ["true"]}))["id"]
    job = sortie.job({"command": ["true"], "hyperparameters": {"resume": None}, "secrets": {"TOKEN": {}}})
    sortie("run", job, env={"TOKEN": "t"}, check=True)

    rows = [line.split() for line in sortie("diff", first, "last", check=True).out.splitlines()[1:]]

    assert rows == [["hyperparameters.resume", "-", "null"], ["secrets.TOKEN", "-", "{}"]]


def test_a_job_that_waited_for_another_is_compared_as_any_and_a_sweep_by_its_jobs(sortie):
    sortie.write("train.py", "")
    job = sortie.job({"entry_point": "train.py"})
    first = sortie.json("run", job)["id"]
    sortie.write("train.py", "pass")
    second = sortie.json("run", job, f"after={first}")["id"]
    sweep = sortie.json("run", job, "sweep.grid={hyperparameters.lr: [1, 2]}")

    assert sortie.json("diff", first, second)["files"] == [{"path": "train.py", "change": "changed"}]
    assert "is a sweep" in sortie("diff", first, sweep["id"]).err
    between_jobs = sortie.json("diff", *(each["id"] for each in sweep["runs"]))
    assert ([each["key"] for each in between_jobs["keys"]], between_jobs["files"]) == (["hyperparameters.lr"], [])
