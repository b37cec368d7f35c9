"""The packed code runs, however the job's Python would find the working copy."""

import subprocess

import pytest
from support.engines import environment

SHOW = "import json, lab.model, lab.built, lab.removed; print(json.dumps([lab.TEXT, lab.model.TEXT, lab.built.TEXT]))"
SETUP = "import setuptools; setuptools.setup(name='lab', packages=['lab'], package_dir={})"
LAYOUTS = {".pth": {"": "src"}, "finder": {"lab": "src/lab"}}


@pytest.mark.parametrize("way", ["PYTHONPATH", *LAYOUTS])
def test_packed_modules_come_from_the_run_and_others_stay_in_reach(new_job, tmp_path, way):
    python = environment("python38") / "bin/python"
    subprocess.run([python, "-m", "venv", "--without-pip", "--system-site-packages", tmp_path / "venv"], check=True)
    job = new_job(tmp_path / "venv/bin/python")
    project = tmp_path / "my project"
    (project / "src/lab").mkdir(parents=True)
    for name in ("__init__", "model", "built"):
        (project / f"src/lab/{name}.py").write_text("TEXT = 'edited'")
    job.files = {f"src/lab/{name}.py": "TEXT = 'packed'" for name in ("__init__", "model", "removed")}
    job.spec["working_copy"] = {str(project): ""}
    job.script(f"{SHOW}; subprocess.run([sys.executable, '-c', {SHOW!r}], cwd='/')")
    if way == "PYTHONPATH":
        job.env["PYTHONPATH"] = str(project / "src")
    else:
        (project / "setup.py").write_text(SETUP.format(LAYOUTS[way]))
        options = ["--quiet", "--no-index", "--no-build-isolation", "--use-pep517", "--editable", project]
        subprocess.run([job.python, "-m", "pip", "install", *options], check=True)
        assert any((tmp_path / "venv").rglob("*_finder.py")) == (way == "finder")

    assert job.run().printed == [["packed", "packed", "edited"]] * 2


def test_the_users_sitecustomize_runs_and_the_working_copy_is_not_added(job, tmp_path):
    (tmp_path / "project/lab").mkdir(parents=True)
    (tmp_path / "project/lab/ignored.py").touch()
    job.files = {"lab/__init__.py": "", "sitecustomize.py": "print(1)"}
    job.spec["working_copy"] = {str(tmp_path / "project"): ""}
    job.script("import lab.ignored")

    node = job.run()

    assert ("No module named 'lab.ignored'" in node.failure, node.stdout) == (True, b"1\n")
