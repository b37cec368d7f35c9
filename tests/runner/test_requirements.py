"""The real pip installs wheels that these tests make. It has no index, so any need of the network would fail."""

import io
import subprocess
import zipfile

import pytest
from support.engines import environment


def wheel(name, version):
    info = f"{name}-{version}.dist-info"
    files = {
        f"{name}.py": f"VERSION = {version}",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return content.getvalue()


@pytest.fixture
def packages(tmp_path):
    """Those of a user whose Python is a venv, with version 1 of `mine` and of `old`."""
    python = environment("python38") / "bin/python"
    subprocess.run([python, "-m", "venv", "--without-pip", "--system-site-packages", tmp_path / "venv"], check=True)
    folder = tmp_path / "venv/lib/python3.8/site-packages"
    for name in ("mine", "old"):
        zipfile.ZipFile(io.BytesIO(wheel(name, 1))).extractall(folder)
    return folder


@pytest.fixture
def job(new_job, packages):
    job = new_job(packages.parents[2] / "bin/python")
    job.env["PYTHONDONTWRITEBYTECODE"] = "1"
    job.files["wheels/old-2-py3-none-any.whl"] = wheel("old", 2)
    job.script("import mine, old; print(json.dumps([mine.VERSION, old.VERSION]))")
    return job


def test_outside_a_container_the_users_environment_is_seen_but_never_changed(job, packages):
    job.files["requirements.txt"] = "--find-links wheels\nold==2\nmine"
    job.env["PIP_USER"] = "1"
    before = sorted(packages.rglob("*"))

    assert job.run().printed == [[1, 2]]
    assert sorted(packages.rglob("*")) == before
    assert not (job.folder / ".local").exists()


def test_requirements_that_are_met_need_no_index_and_no_other_python(job):
    job.files["needs/base.txt"] = "mine>=1"
    job.spec["requirements"] = "needs/base.txt"
    job.script("print(json.dumps(sys.executable))")

    assert job.run().printed == [str(job.python)]


def test_a_shell_script_finds_the_requirements_too(job):
    job.files.update({"requirements.txt": "wheels/old-2-py3-none-any.whl", "run.sh": "python train.py"})
    job.spec["start"]["entry_point"] = "run.sh"

    assert job.run().printed == [[1, 2]]


def test_in_a_container_the_requirements_and_the_codes_own_package_are_installed(job, packages):
    job.files["requirements.txt"] = "wheels/old-2-py3-none-any.whl"
    job.files["setup.py"] = "import setuptools; setuptools.setup(name='own', py_modules=['own'])"
    job.files["own.py"] = ""
    job.spec["container"] = True

    assert job.run().printed == [[1, 2]]
    assert (packages / "old.py").read_text() == "VERSION = 2"
    assert (packages / "own.py").exists()


def test_a_requirement_that_cannot_be_met_fails_with_pips_words(job):
    job.files["requirements.txt"] = "old==3"

    node = job.run()

    assert (node.result["outcome"], node.stdout) == ("failed", b"")
    assert "No matching distribution found for old==3" in node.failure


def test_a_named_requirements_file_must_exist(job):
    job.spec["requirements"] = "absent.txt"

    assert "absent.txt is not in" in job.run().failure
