"""What a launcher has set going, and what it was still to do, when it goes or is turned away."""

import json
import os
import signal
from contextlib import closing
from pathlib import Path

import pytest
from support.training_jobs import job_file
from support.waiting import wait_until

from faults.places import Kubernetes, Slurm


def kill_while_it_sends(sortie, place):
    sortie.write("train.py", "")
    launcher = sortie.start("run", sortie.job({"entry_point": "train.py", "job_name": place.prefix, **place.keys}))
    sender = wait_until(lambda: (sortie.project / "sender").exists() and (sortie.project / "sender").read_text(), "it")
    os.kill(launcher.pid, signal.SIGKILL)
    launcher.wait()
    return Path("/proc", sender.strip())


def held_back(sortie):
    """Lines for a wrapper, which notes its process id and then waits for the file `gate`."""
    return f'echo $$ >"{sortie.project}/sender"; until [[ -e "{sortie.project}/gate" ]]; do sleep 0.05; done\n'


def test_a_job_is_not_given_up_for_lost_while_sbatch_still_sends_it(sortie, slurm):
    with closing(Slurm(sortie, slurm)) as place, slurm.wrapping("sbatch", held_back(sortie) + 'exec "$real" "$@"'):
        try:
            kill_while_it_sends(sortie, place)
            assert "still sending" in sortie.json("status", "last", status=3)["reason"]
            assert sortie.json("clean", "--all")["runs"] == []
        finally:
            sortie.write("gate", "")

        wait_until(lambda: sortie("status", "last", "--json").json["state"] == "queued", "the job to be found")
        assert place.jobs() == [place.prefix]


def test_kubectl_ends_with_its_launcher(sortie, kubernetes_api):
    script = f'[[ $* = *" create "* ]] && {{ {held_back(sortie)} }}; exec "$real" "$@"'
    with closing(Kubernetes(sortie, kubernetes_api)) as place, kubernetes_api.wrapping("kubectl", script):
        try:
            sender = kill_while_it_sends(sortie, place)
            wait_until(lambda: not (sender / "cwd").exists(), "kubectl to end")
        finally:
            sortie.write("gate", "")

        assert sortie.json("status", "last", status=1)["details"] == {"sent": False}


def test_a_stop_that_a_dead_launcher_was_to_pass_on_is_not_lost(sortie, aws):
    sortie.enter(aws)
    aws.sagemaker.script = ["Training"]
    aws.hang("CreateTrainingJob", performed=True)
    launcher = sortie.start("run", job_file(sortie))
    wait_until(lambda: aws.sagemaker.jobs, "the job")
    assert sortie.json("stop", "last", "--detach")["state"] == "submitting"

    os.kill(launcher.pid, signal.SIGKILL)
    launcher.wait()

    sortie("status", "last")
    assert aws.count("StopTrainingJob") == 1


def test_a_throttled_second_sending_does_not_prove_that_the_first_was_lost(sortie, aws):
    sortie.enter(aws)
    aws.drop_reply("CreateTrainingJob")
    aws.throttle("CreateTrainingJob")
    aws.fail("DescribeTrainingJob", "ValidationException", "Requested resource not found.", times=1)

    sortie("run", job_file(sortie), "--detach", env={"AWS_MAX_ATTEMPTS": 1}, check=True)

    assert [run["name"] for run in sortie.json("list")] == list(aws.sagemaker.jobs)
    assert aws.count("CreateTrainingJob") == 2


def test_a_refused_job_keeps_its_folder_until_its_secrets_can_be_removed(sortie, aws):
    sortie.enter(aws)
    aws.before("CreateSecret", lambda call: aws.expire_keys())

    reply = sortie("run", job_file(sortie, secrets=["TOKEN"]), env={"TOKEN": "made-up"})

    [run] = sortie.json("list")
    assert (reply.status, run["state"], len(aws.secrets_manager.secrets)) == (3, "failed", 1)
    assert f"sortie clean {run['id']}" in reply.err
    aws.clear_faults()
    sortie("clean", run["id"], check=True)
    assert aws.secrets_manager.secrets == {}


SLURM_REFUSES = "sbatch: error: Batch job submission failed: Protocol authentication error"
API_REFUSES = "error: You must be logged in to the server (Unauthorized)"


@pytest.mark.parametrize(
    ("kind", "tool", "verb", "words", "code"),
    [
        pytest.param(Slurm, "sbatch", "", SLURM_REFUSES, "slurm", marks=pytest.mark.bed(Slurm.bed)),
        pytest.param(
            Kubernetes, "kubectl", " create ", API_REFUSES, "kubernetes", marks=pytest.mark.bed(Kubernetes.bed)
        ),
    ],
    ids=["slurm", "kubernetes"],
)
def test_keys_that_expire_leave_a_sweeps_jobs_unsent_and_not_failed(sortie, request, kind, tool, verb, words, code):
    bed = request.getfixturevalue(kind.bed)
    place = kind(sortie, bed)
    sortie.write("train.py", "")
    job = sortie.job({"entry_point": "train.py", "sweep": {"grid": {"environment.SEED": ["1", "2"]}}, **place.keys})

    with bed.wrapping(tool, f'[[ $* = *"{verb}"* ]] || exec "$real" "$@"; echo "{words}" >&2; exit 1'):
        refusal = sortie.json("run", job, "--detach", status=3)

    assert [finding["code"] for finding in refusal["findings"]] == [f"{code}.bad-keys", "campaign.unfinished"]
    assert [run["state"] for run in sortie.json("status", "last", status=3)["runs"]] == ["unknown"] * 2


def test_a_launcher_in_the_background_leaves_no_zombies(sortie):
    wait_for_gate = ["sh", "-c", 'until [ -e "$0" ]; do sleep 0.05; done']
    gates = ["/", "/", str(sortie.project / "gate"), "/"]
    sweep = {"each": [{"command": [*wait_for_gate, gate]} for gate in gates], "max_parallel": 1}
    third = sortie.json("run", sortie.job({"command": ["true"], "sweep": sweep}), "--detach")["runs"][2]["id"]
    claim = sortie.home / "runs" / third / "supervisor.json"
    wait_until(claim.exists, "the third job")
    supervisor = str(json.loads(claim.read_text())["pid"])

    def parent_of(pid):
        try:
            return Path("/proc", pid, "stat").read_text().rpartition(")")[2].split()[1]
        except OSError:
            return None

    def children():
        return [pid for pid in os.listdir("/proc") if pid.isdigit() and parent_of(pid) == launcher]

    launcher = parent_of(supervisor)
    wait_until(lambda: children() == [supervisor], "the second job's supervisor to be reaped")
