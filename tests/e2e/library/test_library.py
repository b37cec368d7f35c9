"""The C++ library, from programs that are built against an installed copy."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from beds.aws.training_job import Step
from support.engines import require
from support.sortie import PROGRAM
from support.training_jobs import job_file
from support.waiting import wait_until

SAVES = """
import os
print("on", os.environ["SM_CURRENT_HOST"])
open(os.environ["SM_MODEL_DIR"] + "/weights", "w").write(os.environ["SM_HP_SIZE"])
"""
WAITS = "import time\nprint('started', flush=True)\ntime.sleep(600)\n"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder with the install in `prefix`, moved there from where it was installed, and the programs in `build`."""
    require(shutil.which("cmake"), "the build environment: ./dev test")
    folder = tmp_path_factory.mktemp("library")
    subprocess.run(["cmake", "--install", PROGRAM.parents[1], "--prefix", folder / "first"], check=True)
    (folder / "first").rename(folder / "prefix")
    configure = ["cmake", "-GNinja", Path(__file__).parent, f"-DCMAKE_PREFIX_PATH={folder / 'prefix'}"]
    subprocess.run([*configure, "-B", folder / "build"], check=True)
    subprocess.run(["cmake", "--build", folder / "build"], check=True)
    return folder


class Client:
    def __init__(self, built, sortie, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        self.process = subprocess.Popen(built / "build/client", cwd=sortie.project, env=sortie.env, **pipes, **options)

    def __call__(self, call, argument=""):
        print(call, argument, file=self.process.stdin, flush=True)
        return self.process.stdout.readline().strip()


@pytest.fixture
def start_client(built, sortie):
    clients = []

    def start(**options):
        clients.append(Client(built, sortie, **options))
        return clients[-1]

    yield start
    for client in clients:
        assert client.process.communicate(timeout=60)[0] == "", "the library prints nothing"


def example(built, sortie, *arguments):
    command = [built / "build/example/launch", *arguments]
    return subprocess.run(command, cwd=sortie.project, env=sortie.env, capture_output=True, text=True, timeout=300)


def test_the_example_runs_two_nodes_and_fetches_the_model(built, sortie):
    sortie.write("train.py", SAVES)
    job = sortie.job({"entry_point": "train.py", "instance_count": 2})

    done = example(built, sortie, job, "results", "hyperparameters.size=7")

    assert done.returncode == 0, done.stderr
    assert sorted(re.findall(r"algo-\d", done.stdout)) == ["algo-1", "algo-2"]
    assert (sortie.project / "results/model/weights").read_text() == "7"


def test_the_example_shows_a_mistake_with_its_place_and_a_fix(built, sortie):
    sortie.write("job.yaml", "command: [date]\ninstance_cuont: 2\n")

    done = example(built, sortie, "job.yaml", "results")

    assert done.returncode == 2
    assert re.fullmatch(
        r"job.yaml:2:1: error: instance_cuont: .*\n  hint: did you mean instance_count\?\n", done.stderr
    )
    assert sortie.json("list") == []


@pytest.mark.parametrize("keys", [{}, {"sweep": {"grid": {"hyperparameters.lr": [1, 2]}}}], ids=["job", "sweep"])
def test_an_error_masks_a_token_as_the_command_line_does(built, sortie, keys):
    quoted = {"hyperparameters": {"token": "made-up-word"}, "instance_count": "${hyperparameters.token}"}

    done = example(built, sortie, sortie.job({"command": ["date"], **quoted, **keys}), "results")

    assert "job.wrong-type" in done.stderr
    assert "made-up-word" not in done.stderr


def test_check_returns_the_errors_that_plan_and_submit_throw(start_client, sortie):
    client = start_client()
    client("load_text", "\ufeff{command: [date], instance_cuont: 2}")

    assert client("check") == "job.unknown-key:1"
    assert client("plan") == client("submit") == "input job.unknown-key:1"
    assert client("load", "missing.yaml").startswith("input ")
    assert client("attach", "last").startswith("input ")
    assert client("version") == sortie.json("--version")["version"]


@pytest.mark.parametrize("keys", [{}, {"sweep": {"grid": {"hyperparameters.lr": [1, 2]}}}], ids=["job", "sweep"])
def test_the_plan_is_the_command_lines(start_client, sortie, keys):
    job = job_file(sortie, backend="local", job_name="fixed", **keys)
    client = start_client()
    client("on", "sagemaker")
    client("set", "instance_count=3")
    client("load", job)

    assert json.loads(client("plan")) == sortie.json("plan", job, "instance_count=3", "--on", "sagemaker")


def test_a_job_is_still_its_files_after_a_change_of_folder(start_client, sortie):
    sortie.write("sortie.yaml", "instance_count: 2")
    sortie.write("train.py", "")
    client = start_client()
    client("load", sortie.job({"entry_point": "train.py"}))
    client("cd", "/")

    assert json.loads(client("plan"))["node"]["count"] == 2


def test_a_run_is_watched_and_stopped_and_leaves_nothing_in_the_caller(start_client, sortie):
    sortie.write("train.py", WAITS)
    reader, writer = os.pipe()
    first = start_client(pass_fds=[writer])
    os.close(writer)
    first("load", sortie.job({"entry_point": "train.py"}))
    run = first("submit")

    assert first("give_up") == "the caller's own"
    assert (first("status"), first("logs")) == ("running", "0:started")
    supervisor = children_of(first.process)[0]
    assert os.readlink(f"/proc/{supervisor}/exe").endswith("/prefix/bin/sortie")
    pipe = os.readlink(f"/proc/self/fd/{reader}")
    assert pipe not in map(os.path.basename, map(os.path.realpath, Path(f"/proc/{supervisor}/fd").iterdir()))
    os.close(reader)

    second = start_client()
    second("attach", run)
    second("stop")
    assert json.loads(second("wait")) == sortie.json("wait", run, status=1)
    assert first("status") == "stopped"
    wait_until(lambda: not children_of(first.process), "the supervisor to be reaped")


def children_of(process):
    return subprocess.run(["pgrep", "--parent", str(process.pid)], capture_output=True, text=True).stdout.split()


def test_a_sweep_is_driven_by_the_installed_program(start_client, sortie):
    sortie.write("train.py", SAVES)
    sweep = {"grid": {"hyperparameters.size": [1, 2]}, "max_parallel": 1}
    client = start_client()
    client("load", sortie.job({"entry_point": "train.py", "sweep": sweep}))
    client("submit")

    assert [each["state"] for each in json.loads(client("wait"))["runs"]] == ["succeeded", "succeeded"]
    assert client("logs") == "job0:0:on algo-1 job1:0:on algo-1"


def test_it_reaches_aws_and_unpacks_results(start_client, sortie, aws):
    sortie.enter(aws)
    aws.sagemaker.script = [Step("Completed", logs=["saved"])]
    client = start_client()
    client("load", job_file(sortie, inputs="s3://nowhere/data"))
    assert "online.input" not in client("check")
    assert "online.input" in client("check_online")

    client("load", job_file(sortie))
    client("submit")
    aws.sagemaker.job.save(model={"model.pt": "weights"})

    assert json.loads(client("wait"))["state"] == "succeeded"
    assert (client("logs"), client("fetch", "results")) == ("0:saved", "")
    assert (sortie.project / "results/model/model.pt").read_text() == "weights"
    aws.deny("CreateTrainingJob")
    assert client("submit").startswith("outside ")


def test_it_exposes_only_its_own_header_and_namespace(built):
    headers = [path for path in (built / "prefix/include").rglob("*") if path.is_file()]
    listing = ["nm", "--dynamic", "--defined-only", "--demangle", "--format=just-symbols", "prefix/lib/libsortie.so"]
    symbols = subprocess.check_output(listing, cwd=built, text=True).splitlines()

    assert [path.name for path in headers] == ["sortie.hpp"]
    assert all(re.fullmatch(r"<[a-z_]+>", name) for name in re.findall(r"#include (.*)", headers[0].read_text()))
    assert any(symbol.startswith("sortie::v1::submit") for symbol in symbols)
    assert [each for each in symbols if "sortie::v1::" not in each or re.search(r"sortie::(?!v1::)", each)] == []
