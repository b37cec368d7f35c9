"""Keys, secrets' files and what git ignores stay out of the code."""

import os
import shutil

import pytest
from support.repository import Repository

PRIVATE_KEY = "-----BEGIN OPENSSH PRIVATE KEY-----\nmade-up\n-----END OPENSSH PRIVATE KEY-----\n"
CERTIFICATE = "-----BEGIN CERTIFICATE-----\nmade-up\n-----END CERTIFICATE-----\n"
KEYS = {
    ".env": "A=1",
    "deep/.env.local": "A=1",
    ".ssh/id_ed25519": "x",
    ".aws/credentials": "x",
    "deploy": PRIVATE_KEY,
    "both.pem": CERTIFICATE + PRIVATE_KEY,
}
HARMLESS = {
    "train.py": "",
    "secrets.py": f'KEY = """\n{PRIVATE_KEY}"""',
    "tokenizer.json": "{}",
    ".env.example": "A=",
    ".ssh/id_ed25519.pub": "ssh-ed25519 AAAA",
    "ca.pem": CERTIFICATE,
}


def plan_of(sortie, env=None, **keys):
    return sortie.json("plan", sortie.job({"entry_point": "train.py", "source_dir": "src", **keys}), env=env)


def notes(plan):
    return [(finding["severity"], finding["code"]) for finding in plan["findings"]]


def test_key_files_stay_out_though_git_tracks_them_until_one_is_asked_for(sortie):
    Repository(sortie.project / "src").commit(KEYS | HARMLESS)
    (sortie.project / "src/settings").symlink_to(sortie.write("elsewhere/.netrc", "x"))

    plan = plan_of(sortie)

    assert plan["bundle"]["files"] == sorted(HARMLESS)
    assert notes(plan) == [("note", "bundle.key-file")]
    assert all(name in plan["findings"][0]["message"] for name in [*KEYS, "settings"])

    sortie.write("src/.sortieignore", "!.env\n!deploy\n")
    assert plan_of(sortie)["bundle"]["files"] == sorted([*HARMLESS, ".sortieignore", ".env", "deploy"])


def test_a_secrets_file_is_in_the_bundle_under_no_name(sortie):
    sortie.write("src/train.py", "")
    sortie.write("src/.sortieignore", "!wandb.txt\n")
    secret = sortie.write("src/wandb.txt", "made-up-value\n")
    sortie.write("lib/copy", "made-up-value\n")
    sortie.write("lib/same-size", "another-value\n")
    os.link(secret, sortie.project / "src/hard")
    (sortie.project / "src/soft").symlink_to("wandb.txt")
    (sortie.project / "lib/outer").symlink_to(secret)

    plan = plan_of(sortie, dependencies=["lib", "src/wandb.txt"], secrets={"KEY": {"file": "lib/../src/wandb.txt"}})

    assert plan["bundle"]["files"] == [".sortieignore", "lib/same-size", "train.py"]
    assert notes(plan) == [("note", "bundle.secret-file")]


def test_an_excludes_file_behind_a_conditional_include_holds(sortie):
    Repository(sortie.project / "src").commit({"train.py": ""})
    sortie.write("src/patients.csv", "x")
    included = sortie.write("work.gitconfig", f'[core]\nexcludesFile = "{sortie.write("ignored", "*.csv")}"\n')
    config = sortie.write("gitconfig", f'[includeIf "gitdir:**/src/"]\npath = "{included}"\n')

    assert plan_of(sortie, env={"GIT_CONFIG_GLOBAL": str(config)})["bundle"]["files"] == ["train.py"]


@pytest.mark.parametrize("git", ["missing", "refusing"])
def test_ignore_files_hold_without_the_help_of_git(sortie, git):
    Repository(sortie.project / "src").commit({"train.py": "", ".gitignore": "*.csv"})
    sortie.write("src/patients.csv", "x")
    if git == "refusing":
        sortie.write("src/.git/config", "[core]\nrepositoryformatversion = 99\n")

    plan = plan_of(sortie, env={"PATH": str(sortie.project)} if git == "missing" else None)

    assert plan["bundle"]["files"] == [".gitignore", "train.py"]


def test_a_sweep_asks_git_no_more_often_than_one_job_does(sortie):
    Repository(sortie.project / "src").commit({"train.py": ""})
    calls = sortie.write("calls", "")
    sortie.write("bin/git", f'#!/bin/sh\necho >>"{calls}"\nexec "{shutil.which("git")}" "$@"\n').chmod(0o755)
    sortie.add_to_path(sortie.project / "bin")
    plan_of(sortie)
    for_one = len(calls.read_text())

    plan_of(sortie, sweep={"grid": {"hyperparameters.seed": list(range(20))}})

    assert len(calls.read_text()) == 2 * for_one > 0
