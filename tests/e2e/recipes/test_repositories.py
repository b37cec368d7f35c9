"""Code that a plan names and a run fetches."""

import shutil

import pytest

SAY = "import os; print('version {}', sorted(name for name in os.listdir('.') if name[0] != '.'))"
RECIPE = {"run": {"model_type": "hf"}, "trainer": {"num_nodes": 1}, "model": {"model_type": "llama_v3"}}
PASSWORD = "made up:p@ss'word"


def test_a_plan_names_the_repository_and_fetches_nothing(sortie, repository):
    job = sortie.job({"git_config": {"repo": repository.folder, "branch": "main"}, "entry_point": "a/train.py"})

    plan = sortie.json("plan", job)

    assert plan["bundle"]["repository"] == {
        "address": str(repository.folder),
        "ref": "main",
        "commit": None,
        "fetched": False,
    }
    assert plan["node"]["entry_point"] == "train.py"
    assert not sortie.home.exists()


def test_a_branch_is_followed_and_a_commit_stays(sortie, repository):
    first = repository.commit({"src/train.py": SAY.format(1), "lib/x.py": "", "other.txt": ""})
    keys = {"entry_point": "train.py", "source_dir": "src", "dependencies": ["lib"]}
    job = sortie.job({"git_config": {"repo": repository.folder}} | keys)

    assert "version 1 ['lib', 'train.py']" in sortie("run", job, check=True).out
    repository.commit({"src/train.py": SAY.format(2)})
    assert "version 2" in sortie("run", job, check=True).out
    assert "version 1" in sortie("run", job, f"git_config.commit='{first[:10]}'", check=True).out
    shutil.rmtree(repository.folder)
    assert "version 1" in sortie("run", job, f"git_config.commit='{first}'", check=True).out


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        ("git_config.branch=gone", ("git.unknown-ref", "git_config")),
        ("git_config.commit=abcdef12", ("git.unknown-ref", "git_config")),
        ("entry_point=gone.py", ("code.missing", "git_config")),
        ("entry_point=../train.py", ("git.outside-repository", "entry_point")),
    ],
)
def test_what_the_repository_lacks_is_refused(sortie, repository, errors, override, expected):
    repository.commit({"train.py": ""})
    job = sortie.job({"git_config": {"repo": repository.folder}, "entry_point": "train.py"})

    assert errors("run", job, override) == [expected]


def test_a_link_out_of_the_repository_is_left_out(sortie, repository):
    (repository.folder / "outside").symlink_to(sortie.write("private.txt", "private"))
    (repository.folder / "inside").symlink_to("train.py")
    repository.commit({"train.py": SAY.format(1)})
    job = sortie.job({"git_config": {"repo": repository.folder}, "source_dir": ".", "entry_point": "train.py"})

    assert "['inside', 'train.py']" in sortie("run", job, check=True).out


@pytest.mark.parametrize("key", ["password", "token"])
def test_credentials_reach_the_server_and_nothing_else(sortie, repository, web, stored_bytes, key):
    repository.commit({"train.py": SAY.format(1)})
    web.login = f"me:{PASSWORD}"
    spy = sortie.write("bin/git", f'#!/bin/sh\necho "$@" >> "$0.log"\nexec {shutil.which("git")} "$@"\n')
    spy.chmod(0o755)
    sortie.add_to_path(spy.parent)
    job = sortie.job(
        {"git_config": {"repo": f"{web.url}/.git", "username": "me", key: PASSWORD}, "entry_point": "train.py"}
    )

    run = sortie("run", job, check=True)

    assert "version 1" in run.out
    assert PASSWORD not in f"{run} {sortie('plan', job, '--json')} {spy.with_suffix('.log').read_text()}"
    assert PASSWORD.encode() not in stored_bytes()
    assert sortie("run", job, f"git_config.{key}=wrong").status == 3


def test_a_familys_code_is_fetched_once_and_joins_the_users(sortie, repository, errors):
    commit = repository.commit({"examples/llama/llama_pretrain.py": SAY.format(1), "setup.py": ""})
    sortie.write("src/mine.py", "")
    job = sortie.job({"training_recipe": RECIPE, "source_dir": "src", "distribution": {}, "allow": "fit"})

    assert "version 1 ['examples', 'mine.py', 'recipe.yaml']" in sortie("run", job, check=True).out
    assert [path.name for path in (sortie.project / "src").iterdir()] == ["mine.py"]
    shutil.rmtree(repository.folder)
    assert sortie.json("plan", job)["bundle"]["repository"]["commit"] == commit
    sortie.write("src/examples/llama/llama_pretrain.py", "changed")
    assert errors("plan", job) == [("code.clash", "source_dir")]


def test_a_folder_on_the_nodes_is_entered_and_not_packed(sortie, repository):
    repository.commit({"examples/llama/llama_pretrain.py": SAY.format(1), "marker": ""})
    job = sortie.job(
        {"training_recipe": RECIPE, "git": {"folder": repository.folder}, "distribution": {}, "allow": "fit"}
    )

    assert sortie.json("plan", job)["bundle"]["files"] == ["recipe.yaml"]
    assert "version 1 ['examples', 'marker']" in sortie("run", job, check=True).out


def test_key_files_in_a_repository_stay_out_unless_it_asks_for_them(sortie, repository):
    script = "import os; print(sorted(os.listdir('.')))"
    repository.commit({"src/train.py": script, "src/.env": "A=1", "src/a.env": "", ".sortieignore": "!a.env"})
    job = sortie.job({"git_config": {"repo": repository.folder}, "entry_point": "train.py", "source_dir": "src"})

    reply = sortie("run", job, check=True)

    assert reply.out == "['.sortie-bundle', '.sortie-state', 'a.env', 'train.py']\n"
    assert "[bundle.key-file]" in reply.err
