"""Each signal of Slurm's reaches the script once, where it signals only the task (bed) or every process (island)."""

import json
import re

import pytest
from support.engines import ROOT, environment
from support.waiting import wait_until

# It saves slowly, so that a second SIGTERM would show.
LISTENS = """
heard = []
signal.signal(signal.SIGUSR1, lambda *_: os.write(1, b'warned\\n'))
signal.signal(signal.SIGTERM, lambda *_: heard.append(os.write(1, b'terminated\\n')))
print('ready')
while not heard: time.sleep(0.05)
time.sleep(1)
print('saved')
"""
BOTH_TRACKERS = pytest.mark.parametrize("name", ["bed", "island"])


def heard(cluster):
    return re.findall("warned|terminated|saved", cluster.log())


@BOTH_TRACKERS
@pytest.mark.parametrize("keys", [{}, {"distribution": "torchrun", "processes_per_host": 1}], ids=["alone", "torchrun"])
def test_a_warning_and_then_a_cancellation_each_arrive_once(cluster, sortie, name, keys):
    cluster.move_to(name)
    sortie.add_to_path(environment("torch") / "bin")
    job = cluster.start(LISTENS, **keys)
    cluster.wait_for_log("ready")

    cluster.run("scancel", "--signal=USR1", job)
    cluster.wait_for_log("warned")
    cluster.run("scancel", job)

    assert sortie.json("wait", "last", status=1)["reason"] == "it was cancelled in Slurm"
    wait_until(lambda: cluster.bed.jobs(name)[job] == "CANCELLED", "its last process to end")
    assert heard(cluster) == ["warned", "terminated", "saved"]


@pytest.mark.parametrize("name", ["bed", pytest.param("island", marks=pytest.mark.slow)])
def test_signals_for_the_batch_script_reach_the_script_too(cluster, sortie, name):
    cluster.move_to(name)
    job = cluster.start(LISTENS)
    cluster.wait_for_log("ready")

    for count, whom in enumerate(["--batch", "--full"], 1):
        cluster.run("scancel", whom, "--signal=USR1", job)
        cluster.wait_for_log("warned", count)
    cluster.run("scancel", "--batch", "--signal=TERM", job)

    assert sortie.json("wait", "last", status=1)["state"] == "stopped"
    assert heard(cluster) == ["warned", "warned", "terminated", "saved"]


@pytest.mark.slow
def test_a_time_limit_that_is_lowered_leaves_time_to_save(cluster, sortie):
    job = cluster.start(LISTENS, {"time": "1h"})
    cluster.wait_for_log("ready")

    cluster.bed.run_as_admin("scontrol", "update", f"JobId={job}", "EndTime=now+2")

    assert sortie.json("wait", "last", status=1)["reason"] == "it reached Slurm's time limit"
    assert heard(cluster) == ["terminated", "saved"]


@pytest.mark.slow
def test_digits_is_preempted_twice_and_ends_with_the_weights_of_an_undisturbed_run(cluster, sortie):
    digits = [ROOT / "examples/digits/job.yaml", "--on", "slurm", f"python={environment('torch') / 'bin/python'}"]
    digits += ["hyperparameters.epochs=60"]

    def metrics(folder):
        sortie("fetch", "last", folder, check=True)
        return json.loads((sortie.project / folder / "output/metrics.json").read_text())

    sortie("run", *digits, check=True)
    undisturbed = metrics("undisturbed")

    sortie("run", *digits, "slurm.partition=spare", "slurm.exclusive=true", "--detach", check=True)
    job = cluster.status()["details"]["job_id"]
    for attempt in (1, 2):
        wait_until(lambda: "loss=" in cluster.log().rpartition("stopped with a")[2], "an epoch", timeout=300)
        cluster.run("sbatch", "--nodes=2", "--exclusive", "--wrap=true")
        cluster.restart_at_once(job)
        assert cluster.log().count("stopped with a checkpoint") == attempt

    sortie("wait", "last", check=True)
    assert cluster.log().count("resuming after epoch") == 2
    assert metrics("preempted") == undisturbed
