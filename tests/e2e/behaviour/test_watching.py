"""Diagnoses, stalls and restarts on every back end. tests/runner has the whole suite of faults."""

import pytest
from support.training_faults import FAILURES, HANGS
from support.waiting import wait_until

ELSEWHERE = ("local_containers", "slurm_through_ssh", "kubernetes", "sagemaker")
# The second node is killed in the first attempt, and fails by its own mistake in the second.
TWO_ATTEMPTS = """
if rank == 0:
    time.sleep(3600)
if not (output / 'tried').exists():
    (output / 'tried').touch()
    os.kill(os.getpid(), signal.SIGKILL)
raise KeyError('label')
"""


@pytest.mark.slow_on(*ELSEWHERE)
def test_a_job_restarts_after_a_kill_and_not_after_its_own_mistake(sortie, job):
    ran = sortie("run", job(TWO_ATTEMPTS, instance_count=2, max_restarts=3))

    run = sortie.json("status", status=1)
    found = run["diagnosis"]
    assert (ran.status, run["state"], run["exit_code"]) == (1, "failed", 1)
    assert (found["cause"], found["rank"], found["file"], found["line"]) == ("exception", 1, "train.py", 10)
    assert [(each["attempt"], each["cause"], each["rank"]) for each in run["restarts"]] == [(1, "killed", 1)]
    summary = f"exception on {found['node']}, rank 1, at train.py:10: KeyError: 'label'"
    shown = sortie("status").out.splitlines()
    assert (shown[0].split(None, 1), f"diagnosis: {summary}" in ran.err) == (["diagnosis", summary], True)
    assert any(line.startswith("attempt 1") for line in shown)
    assert "sortie: restart 1 of 3, after killed on " in ran.out


@pytest.mark.slow
def test_the_status_shows_a_stall_that_ends_no_job(sortie, job):
    sortie("run", job("time.sleep(3600)"), "--detach", check=True)

    wait_until(lambda: sortie.json("status")["diagnosis"], "a diagnosis", timeout=300)

    run = sortie.json("status")
    assert (run["state"], *(run["diagnosis"][name] for name in ("cause", "certain", "line"))) == (
        "running",
        "stall",
        False,
        4,
    )
    assert sortie.json("stop", "last")["diagnosis"] is None


def test_max_run_bounds_all_attempts_together(sortie):
    sortie.write("train.py", "import os, time; time.sleep(0.5); os.abort()")

    run = sortie.json("run", "train.py", "max_restarts=1000", "max_run=4", status=1)

    assert (run["state"], run["diagnosis"]["cause"]) == ("stopped", "time-limit")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["hard exit", "deadlock under DDP"])
def test_a_fault_in_a_gloo_job_is_put_down_to_its_rank(sortie, place, name):
    fault = (FAILURES | HANGS)[name]
    sortie.write("train.py", fault.files["train.py"])
    keys = {"instance_count": 2, "distribution": "torchrun", "processes_per_host": 2, "stall_timeout": 10}

    run = sortie.json(
        "run", sortie.job({"entry_point": "train.py", **place.keys, **place.with_torch(), **keys}), status=1
    )

    assert tuple(run["diagnosis"][field] for field in ("cause", "rank", "file", "line")) == fault.expected
