"""What `plan` says of the code."""

import os

import pytest


@pytest.fixture
def job(sortie):
    sortie.write("src/train.py", "print('ran')")
    return sortie.job({"entry_point": "train.py", "source_dir": "src"})


def test_ignored_gigabytes_stay_out_of_the_count_and_the_size(sortie, job):
    for path in (".git/HEAD", ".venv/bin/python", "runs/last.ckpt"):
        sortie.write(f"src/{path}", "x")
    os.truncate(sortie.project / "src/runs/last.ckpt", 2_000_000_000)
    sortie.write("src/.sortieignore", ".venv/\nruns/\n")

    plan = sortie.json("plan", job)

    assert (plan["bundle"]["files"], plan["bundle"]["bytes"]) == ([".sortieignore", "train.py"], 25)
    assert plan["findings"] == []
    assert "2 files, 25 B" in sortie("plan", job, check=True).out


def test_a_link_to_its_own_parent_is_a_warning_and_the_job_runs(sortie, job):
    (sortie.project / "src/loop").symlink_to(".")

    reply = sortie("run", job, check=True)

    assert reply.out == "ran\n"
    assert "the link loop is left out" in reply.err
    assert "[bundle.link-loop]" in reply.err


def test_without_gits_rules_all_travels_but_keys_environments_and_the_named_patterns(sortie, job):
    for path in ("made.yaml", ".env", "a/.env/keys", "env/pyvenv.cfg", "a/cache/x", "a/b.tmp", "own.txt", ".git/HEAD"):
        sortie.write(f"src/{path}", "x")
    sortie.write("src/.gitignore", "*")
    sortie.write("src/.sortieignore", "own.txt")

    plan = sortie.json("plan", job, "use_gitignore=false", "ignore_patterns=['*.tmp', cache, '.*ignore', 'train.*']")
    named = sortie.json("plan", job, "use_gitignore=false", "dependencies=[src/.env]")

    assert plan["bundle"]["files"] == ["made.yaml", "train.py"]
    assert {finding["code"] for finding in plan["findings"]} == {"bundle.environment", "bundle.key-file"}
    assert ".env" in named["bundle"]["files"]
