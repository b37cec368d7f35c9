"""What git keeps outside the files arrives, or is named before the job starts."""

import shutil
import subprocess

import pytest
from support.engines import require
from support.repository import Repository

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 499723\n"
SCM_PROJECT = {"pyproject.toml": "[tool.setuptools_scm]\n", "requirements.txt": ".\n", "train.py": ""}


def add_submodule(repository, address, path):
    repository.git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", address, path)
    repository.commit({})


@pytest.fixture
def nested(tmp_path):
    """A repository whose submodule has one too, and has moved on since it was recorded."""
    top, lib, deep = (Repository(tmp_path / name) for name in ("top", "lib", "deep"))
    deep.commit({"b.py": "print('deep')"})
    lib.commit({"a.py": "print('recorded')"})
    add_submodule(lib, deep.folder, "deep")
    top.commit({"src/train.py": "import lib.a, lib.deep.b", "other/train.py": ""})
    add_submodule(top, "../lib", "src/lib")
    lib.commit({"a.py": "print('newer')"})
    return top


def job_in(sortie, repository, **keys):
    return sortie.job({"git_config": {"repo": repository.folder}, "entry_point": "train.py", "source_dir": ".", **keys})


def test_submodules_are_fetched_at_their_recorded_commits(sortie, nested):
    assert sortie("run", job_in(sortie, nested, source_dir="src"), check=True).out == "recorded\ndeep\n"


def test_a_submodule_that_cannot_be_had_stops_only_the_jobs_that_take_it(sortie, nested, tmp_path):
    shutil.rmtree(tmp_path / "lib")

    (finding,) = sortie.json("run", job_in(sortie, nested, source_dir="src"), status=2)["findings"]

    assert "the submodule src/lib" in finding["message"]
    assert sortie.json("run", job_in(sortie, nested, source_dir="other"))["state"] == "succeeded"


def test_a_clone_without_its_submodules_or_lfs_files_is_told_how_to_get_them(sortie, nested):
    nested.git("clone", "--quiet", ".", sortie.project / "clone")
    sortie.write("clone/tokenizer.model", POINTER)

    findings = sortie.json("plan", sortie.job({"entry_point": "src/train.py", "source_dir": "clone"}))["findings"]

    assert [(finding["message"], finding["hint"]) for finding in findings] == [
        ("the code has Git LFS pointers in place of tokenizer.model", "run `git lfs pull`"),
        ("the submodule src/lib is empty", "run `git submodule update --init --recursive`"),
    ]


def test_a_file_in_git_lfs_arrives_with_its_content(sortie, tmp_path):
    require(shutil.which("git-lfs"), "git-lfs: apt-get install git-lfs")
    repository = Repository(tmp_path / "origin")
    repository.git("lfs", "install", "--local")
    repository.git("lfs", "track", "*.model")
    repository.commit({"tokenizer.model": "the content", "train.py": "print(open('tokenizer.model').read())"})

    assert repository.git("show", "HEAD:tokenizer.model").startswith("version ")
    assert sortie("run", job_in(sortie, repository), check=True).out == "the content\n"


def test_setuptools_scm_finds_the_tag_without_git(sortie):
    found = subprocess.run(["/usr/bin/python3", "-c", "import setuptools_scm"], capture_output=True)
    require(found.returncode == 0, "setuptools-scm: apt-get install python3-setuptools-scm")
    repository = Repository(sortie.project / "lab")
    repository.commit({**SCM_PROJECT, "requirements.txt": ""})
    repository.git("tag", "v1.4.0")

    reply = sortie("run", "--", "/usr/bin/python3", "-m", "setuptools_scm", cwd="lab", check=True)

    assert reply.out == "1.4.0\n"


def test_a_version_that_cannot_be_known_names_the_variable_that_gives_it(sortie, tmp_path):
    repository = Repository(tmp_path / "origin")
    repository.commit(SCM_PROJECT)
    job = job_in(sortie, repository)

    (finding,) = sortie.json("check", job, "--online", status=2)["findings"]

    assert (finding["code"], finding["file"], finding["line"]) == ("requirements.no-version", "requirements.txt", 1)
    assert sortie.json("check", job, "--online", finding["hint"].split()[-1])["findings"] == []
