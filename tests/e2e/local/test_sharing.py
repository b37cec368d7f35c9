"""What runs at once on this machine shares it, and what runs on another machine is not taken for dead."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support.engines import require
from support.waiting import wait_until

CORES = len(os.sched_getaffinity(0))
WAITS = 'until [ -e "$GO" ]; do sleep .05; done'


def test_jobs_that_run_at_the_same_time_have_different_gpus_and_a_share_of_the_cores(sortie):
    # Job 0 outlasts all the others, so each of those must take the GPU that its forerunner has freed.
    script = f'echo $CUDA_VISIBLE_DEVICES $SM_NUM_CPUS $OMP_NUM_THREADS; case $0 in 0) {WAITS};; 3) touch "$GO";; esac'
    job = {"command": ["sh", "-c", script, "${sweep.index}"], "sweep": {"each": [{}] * 4, "max_parallel": 2}}

    run = sortie.json("run", sortie.job(job), env={"CUDA_VISIBLE_DEVICES": "4,5", "GO": sortie.project / "go"})

    share = max(1, CORES // 2)
    assert [sortie("logs", each["id"]).out for each in run["runs"]] == [f"{gpu} {share} {share}\n" for gpu in "4555"]


def test_a_relative_interpreter_starts_at_the_job_file_and_keeps_its_environment(sortie):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", sortie.project / "lab/.venv"], check=True)
    sortie.write("lab/train.py", "import sys; print(sys.prefix)")
    job = sortie.job({"entry_point": "train.py", "python": ".venv/bin/python"}, "lab/job.yaml")

    assert sortie("run", job, check=True).out == f"{sortie.project}/lab/.venv\n"


@pytest.mark.parametrize(("host", "warns"), [("proxy.lab.example", False), ("127.0.0.1", True), ("LocalHost", True)])
def test_a_container_gets_the_proxy_by_name(sortie, host, warns):
    job = sortie.job({"command": ["true"], "image_uri": "lab/train", "local": {"container": True}})

    reply = sortie("plan", job, "--json", env={"HTTPS_PROXY": f"http://me:made-up@{host}:3128"}, check=True)

    assert "--env HTTPS_PROXY " in " ".join(reply.json["processes"][0]["argv"])
    assert "made-up" not in reply.out
    warnings = [each["message"] for each in reply.json["findings"] if each["code"] == "local.proxy-on-loopback"]
    assert [message.split()[0] for message in warnings] == ["HTTPS_PROXY"] * warns


@pytest.fixture
def elsewhere(sortie, tmp_path):
    """Runs a command as on another login node: under another name, and without sight of this one's locks."""
    unshare = ["unshare", "--map-root-user", "--uts", "--mount"]
    require(subprocess.run([*unshare, "true"]).returncode == 0, "user namespaces")
    (tmp_path / "no-lock").touch()

    def run(*words):
        mounts = [
            f"mount --bind {tmp_path}/no-lock {shlex.quote(str(lock))}" for lock in sortie.home.glob("runs/*/*.lock")
        ]
        script = " && ".join(["hostname login2", *mounts, 'exec "$@"'])
        argv = [*unshare, "sh", "-c", script, "sh", sortie.program, *words]
        return subprocess.run(argv, env=sortie.env, cwd=sortie.project, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("keys", [{}, {"sweep": {"each": [{}] * 2, "max_parallel": 1}}], ids=["job", "sweep"])
def test_a_run_of_another_machine_is_not_taken_for_dead(sortie, elsewhere, keys):
    job = sortie.job({"command": ["sh", "-c", f"echo up; {WAITS}"], **keys})
    run = sortie.json("run", job, "--detach", env={"GO": sortie.project / "go"})
    wait_until(lambda: "up" in sortie("logs", run["id"]).out, "the job to start")

    seen = elsewhere("status", run["id"]).stdout
    assert "unknown" in seen
    assert os.uname().nodename in seen
    assert "has gone" not in seen
    assert elsewhere("clean", run["id"]).returncode == 2
    assert elsewhere("clean", "--all").returncode == 0
    if keys:
        assert "cannot be seen from this machine" in elsewhere("resume", run["id"], "--detach").stderr

    sortie.write("go", "")
    assert sortie.json("wait", run["id"])["state"] == "succeeded"
    assert "succeeded" in elsewhere("status", run["id"]).stdout
    assert Path(run["folder"]).exists()
