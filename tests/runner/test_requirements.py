"""The real pip installs wheels that these tests make. It has no index, so any need of the network would fail."""

import io
import json
import subprocess
import sys
import threading
import zipfile
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support.engines import environment
from support.sortie import MADE_UP_AWS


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


def test_the_python_of_a_venv_that_is_not_active_brings_its_commands(job):
    job.files["run.sh"] = "python train.py"
    job.spec["start"]["entry_point"] = "run.sh"

    assert job.run(env={"PATH": "/usr/bin:/bin"}).printed == [[1, 1]]


def test_nodes_that_share_the_code_each_build_in_a_copy_and_import_from_the_code(job):
    job.files["requirements.txt"] = "-e ."
    job.files["setup.py"] = "import setuptools; setuptools.setup(name='lab', packages=['lab'], package_dir={'': 'src'})"
    job.files["src/lab/__init__.py"] = ""
    job.env["PIP_NO_BUILD_ISOLATION"] = "0"  # pip reads this as `build_isolation = 0`.
    job.script("import lab; print(json.dumps(lab.__file__))")

    assert [node.printed for node in job.start_all(2)] == [[f"{job.folder}/code/src/lab/__init__.py"]] * 2
    assert not list((job.folder / "code").rglob("*.egg-info"))


@pytest.mark.slow
def test_four_nodes_install_the_top_of_the_code(job):
    job.files |= {"requirements.txt": ".", "src/lab.py": ""}
    job.files["setup.py"] = "import setuptools; setuptools.setup(name='lab', package_dir={'': 'src'})"
    job.env["PIP_NO_BUILD_ISOLATION"] = "0"
    job.script("import lab; print(1)")

    assert [node.printed for node in job.start_all(4)] == [[1]] * 4
    assert not (job.folder / "code/build").exists()


def test_nodes_take_turns_at_a_project_that_lies_outside_the_code(job, tmp_path):
    project = tmp_path / "their lab"
    project.mkdir()
    (project / "lab.py").touch()
    alone = "import os, time; os.mkdir('busy'); time.sleep(0.3); os.rmdir('busy')"
    (project / "setup.py").write_text(f"{alone}; import setuptools; setuptools.setup(name='lab', py_modules=['lab'])")
    job.files |= {"requirements.txt": "-r more/own.txt # included\r\n", "more/own.txt": project.as_uri()}
    job.env["PIP_NO_BUILD_ISOLATION"] = "0"
    job.script("import lab; print(1)")

    assert [node.printed for node in job.start_all(2)] == [[1]] * 2


def test_uv_installs_for_a_python_without_pip(new_job, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    job = new_job(tmp_path / "bare/bin/python")
    job.tool("uv", f'exec {environment("frameworks")}/bin/uv --offline "$@"')
    job.files = {"requirements.txt": "old", "wheels/old-2-py3-none-any.whl": wheel("old", 2)}
    job.env["PIP_FIND_LINKS"] = "wheels"
    job.script("import importlib.util, old; print(json.dumps([old.VERSION, importlib.util.find_spec('pip')]))")

    assert job.run().printed == [[2, None]]


PROJECT = """
[project]
name = "trial"
version = "1"
requires-python = ">=3.8"
dependencies = ["old>=2", {more}]
"""


@pytest.fixture(params=["uv", "pip"])
def installer(request, job):
    if request.param == "uv":
        job.tool("uv", f'touch "$TEST_JOB/uv-ran"; exec {environment("frameworks")}/bin/uv "$@"')
    job.env["UV_OFFLINE"] = "1"
    job.spec["requirements"] = "pyproject.toml"
    yield request.param
    assert (job.folder / "uv-ran").exists() == (request.param == "uv")


def test_a_pyproject_adds_to_the_users_packages(job, packages, installer):
    job.files["pyproject.toml"] = PROJECT.format(more='"mine"')
    job.env["PIP_FIND_LINKS"] = "wheels"
    before = sorted(packages.rglob("*"))

    assert job.run().printed == [[1, 2]]
    assert sorted(packages.rglob("*")) == before


def test_a_project_with_a_build_system_is_installed_on_each_node_with_its_commands(job, installer):
    more = '[project.scripts]\nfit = "lab:fit"\n[build-system]\nrequires = []\nbuild-backend = "setuptools.build_meta"'
    job.files["pyproject.toml"] = PROJECT.format(more="") + more
    job.files["src/lab/__init__.py"] = "import json\ndef fit(): print(json.dumps(__file__))"
    job.env.update(PIP_FIND_LINKS="wheels", PIP_NO_BUILD_ISOLATION="0", UV_NO_BUILD_ISOLATION="1")
    job.spec["start"] = {"kind": "command", "argv": ["fit"]}

    assert [node.printed for node in job.start_all(2)] == [[f"{job.folder}/code/src/lab/__init__.py"]] * 2


def test_a_lock_is_followed(job, tmp_path, installer):
    job.files["pyproject.toml"] = PROJECT.format(more="") + '[tool.uv]\nno-index = true\nfind-links = ["wheels"]'
    project = tmp_path / "project"
    (project / "wheels").mkdir(parents=True)
    (project / "wheels/old-2-py3-none-any.whl").write_bytes(wheel("old", 2))
    (project / "pyproject.toml").write_text(job.files["pyproject.toml"])
    lock = [environment("frameworks") / "bin/uv", "lock", "--offline", "--no-cache", "--python", job.python]
    subprocess.run(lock, cwd=project, check=True)
    job.files |= {"uv.lock": (project / "uv.lock").read_text(), "wheels/old-3-py3-none-any.whl": wheel("old", 3)}

    assert job.run().printed == [[1, 2]]


def test_pip_is_not_asked_for_what_only_uv_can_find(job):
    job.files["pyproject.toml"] = PROJECT.format(more="") + '[tool.uv.sources]\nold = {path = "elsewhere"}'
    job.spec["requirements"] = "pyproject.toml"

    assert "only uv knows the sources" in job.run().failure


class CodeArtifact(BaseHTTPRequestHandler):
    """Its API, and a repository that wants the token."""

    TOKEN = "made-up-token"

    def do_POST(self):
        assert "/eu-west-1/codeartifact/aws4_request" in self.headers["authorization"]
        self.answer({"/v1/authorization-token?domain=lab&domain-owner=1": b'{"authorizationToken": "made-up-token"}'})

    def do_GET(self):
        address = {"repositoryEndpoint": f"http://127.0.0.1:{self.server.server_port}/pypi/own/"}
        pages = {"/v1/repository/endpoint?domain=lab&domain-owner=1&format=pypi&repository=own": json.dumps(address)}
        if self.headers["authorization"] == "Basic " + b64encode(f"aws:{self.TOKEN}".encode()).decode():
            pages["/pypi/own/simple/old/"] = '<!DOCTYPE html><a href="old-2-py3-none-any.whl">old</a>'
            pages["/pypi/own/simple/old/old-2-py3-none-any.whl"] = wheel("old", 2)
        self.answer(pages)

    do_HEAD = do_GET

    def answer(self, pages):
        self.server.asked.append(self.path)
        body = pages.get(self.path, b"")
        body = body if isinstance(body, bytes) else body.encode()
        self.send_response(200 if body else 401)
        self.send_header("content-type", "text/html")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body if self.command != "HEAD" else b"")


@pytest.fixture
def index(job):
    """The job needs a package from it. As the proxy, it also keeps an installer from any other index."""
    with ThreadingHTTPServer(("127.0.0.1", 0), CodeArtifact) as server:
        server.asked, server.address = [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        job.files["pyproject.toml"] = PROJECT.format(more="")
        job.env.update(PIP_CONFIG_FILE=str(job.folder / "pip.conf"), HTTPS_PROXY=f"http://{server.address}")
        job.script("import old; print(json.dumps([old.VERSION, 'made-up-token' in str(os.environ)]))")
        yield server
        server.shutdown()


def test_the_index_of_pip_conf_holds_for_uv_too(job, installer, index):
    address = f"http://aws:{CodeArtifact.TOKEN}@{index.address}/pypi/own/simple/"
    (job.folder / "pip.conf").write_text(f"[global]\nindex-url = {address}")

    assert job.run(env={"PIP_NO_INDEX": None, "UV_OFFLINE": None}).printed == [[2, False]]


def test_codeartifact_is_the_only_index_and_its_token_stays_with_the_installer(job, installer, index):
    job.spec["environment"] = {"CA_REPOSITORY_ARN": "arn:aws:codeartifact:eu-west-1:1:repository/lab/own"}
    (job.folder / "pip.conf").write_text(f"[global]\nextra-index-url = http://{index.address}/public")
    job.env |= MADE_UP_AWS | {"AWS_ENDPOINT_URL": f"http://{index.address}"}

    node = job.run(env={"PIP_NO_INDEX": None, "UV_OFFLINE": None})

    assert node.printed == [[2, False]]
    assert CodeArtifact.TOKEN not in node.stderr
    assert not [path for path in index.asked if path.startswith("/public")]


@pytest.mark.parametrize(
    ("arn", "words"),
    [("lab/own", "is not the ARN"), ("arn:aws:codeartifact:eu-west-1:1:repository/other/own", "allow the job's role")],
)
def test_nothing_is_installed_without_the_private_index(job, index, arn, words):
    job.files["requirements.txt"] = "old>=2"
    job.spec["environment"] = {"CA_REPOSITORY_ARN": arn}
    (job.folder / "pip.conf").write_text(f"[global]\nindex-url = http://{index.address}/public")
    job.env |= MADE_UP_AWS | {"AWS_ENDPOINT_URL": f"http://{index.address}"}

    assert words in job.run(env={"PIP_NO_INDEX": None}).failure
    assert not [path for path in index.asked if path.startswith("/public")]
