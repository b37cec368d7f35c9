"""A run from its start to its removal, on the back end `local`."""

import json
import os
import signal
from pathlib import Path

import pytest
from support.waiting import wait_until

SAVES_ON_SIGTERM = """
import os, signal, sys, time
def save(*_):
    print("saving")
    while not os.path.exists(sys.argv[1]): time.sleep(0.05)
    open(os.environ["SM_MODEL_DIR"] + "/saved", "w").close()
    sys.exit(0)
signal.signal(signal.SIGTERM, save)
print("ready")
time.sleep(3600)
"""


@pytest.fixture
def patient_job(sortie):
    """Runs until SIGTERM, and then saves once the file `gate` is there."""
    sortie.write("train.py", SAVES_ON_SIGTERM)
    return sortie.job({"entry_point": "train.py", "args": [sortie.project / "gate"], "stop_grace": "1h"})


def await_log(sortie, text):
    wait_until(lambda: text in sortie("logs", "last").out, f"the log line {text}")


def run_command(sortie, script, *args, status=0, **keys):
    return sortie.json("run", sortie.job({"command": ["sh", "-c", script], **keys}), *args, status=status)


def test_run_prints_one_json_value_and_sends_the_log_to_standard_error(sortie):
    reply = sortie("run", sortie.job({"command": ["echo", "hello"], "job_name": "mine"}), "--json")

    expected = {"schema": 1, "backend": "local", "name": "mine", "state": "succeeded", "exit_code": 0, "reason": None}
    assert expected.items() <= reply.json.items()
    assert "hello\n" in reply.err


def test_a_run_is_found_by_id_prefix_name_or_last(sortie):
    first = run_command(sortie, "true", job_name="first")["id"]
    second = run_command(sortie, "true")["id"]

    assert [sortie.json("status", each)["id"] for each in (first, first[:7], "first", "last")] == [first] * 3 + [second]
    assert [run["id"] for run in sortie.json("list")] == [first, second]


def test_a_run_outlives_its_terminal(sortie, patient_job):
    launcher = sortie.start("run", patient_job)
    await_log(sortie, "ready")

    os.killpg(launcher.pid, signal.SIGHUP)
    launcher.wait()

    assert sortie.json("status", "last")["state"] == "running"
    assert "saving" not in sortie("logs", "last").out


def test_stop_gives_the_script_time_to_save(sortie, patient_job):
    sortie("run", patient_job, "--detach", check=True)
    await_log(sortie, "ready")

    assert sortie.json("stop", "last", "--detach")["state"] == "running"
    await_log(sortie, "saving")
    sortie.write("gate", "")

    assert sortie.json("wait", "last", status=1)["state"] == "stopped"
    assert sortie.json("stop", "last")["state"] == "stopped"
    sortie("fetch", "last", "out", check=True)
    assert (sortie.project / "out/model/saved").exists()


def test_ctrl_c_stops_a_local_run_and_a_second_kills_it(sortie, patient_job):
    launcher = sortie.start("run", patient_job)
    assert launcher.stdout.readline() == "ready\n"

    os.killpg(launcher.pid, signal.SIGINT)
    assert "saving\n" in launcher.stdout
    os.killpg(launcher.pid, signal.SIGINT)

    assert launcher.wait() == 130
    assert sortie.json("status", "last", status=1)["state"] == "stopped"


def test_ctrl_c_on_logs_only_detaches(sortie, patient_job):
    sortie("run", patient_job, "--detach", check=True)
    follower = sortie.start("logs", "last", "--follow")
    assert follower.stdout.readline() == "ready\n"

    os.killpg(follower.pid, signal.SIGINT)

    assert follower.wait() == 130
    assert "sortie stop" in follower.stderr.read()
    assert sortie.json("status", "last")["state"] == "running"


def test_status_tells_the_truth_when_the_supervisor_is_killed(sortie, patient_job):
    run = sortie.json("run", patient_job, "--detach")
    await_log(sortie, "ready")

    os.kill(json.loads(Path(run["folder"], "supervisor.json").read_text())["pid"], signal.SIGKILL)
    await_log(sortie, "saving")
    assert "supervisor has died" in sortie.json("status", "last")["reason"]
    sortie.write("gate", "")

    ended = sortie.json("wait", "last", status=1)
    assert (ended["state"], "supervisor was killed" in ended["reason"]) == ("failed", True)


@pytest.mark.parametrize(("events_kept", "state"), [(1, "failed"), (2, "succeeded")])
def test_a_run_whose_launcher_died_is_looked_for_once_it_may_have_been_sent(sortie, events_kept, state):
    events = Path(run_command(sortie, "true")["folder"], "events.jsonl")

    events.write_text("".join(events.read_text().splitlines(keepends=True)[:events_kept]))
    events.with_name("arrived").unlink()  # A launcher that died there has not made it.

    assert [sortie("status", "last", "--json").json["state"] for _ in range(2)] == [state] * 2


def test_logs_lose_no_byte(sortie):
    data = os.urandom(9_000_000)
    sortie.write("src/data", data)
    run_command(sortie, "cat data", "logs=false", source_dir="src", instance_count=2)

    assert sortie("logs", "last", "--node", "algo-2", check=True).out.encode(errors="surrogateescape") == data
    assert sortie("logs", "last", "--node", 2).status == 2


def test_logs_name_the_node_and_keep_a_progress_bar_on_its_line(sortie):
    run_command(sortie, r"printf '10%%\r100%%\nend'", instance_count=2)

    assert sorted(sortie("logs", "last", check=True).out.split("\n")) == [
        "",
        "[0 algo-1] 10%\r[0 algo-1] 100%",
        "[0 algo-1] end",
        "[1 algo-2] 10%\r[1 algo-2] 100%",
        "[1 algo-2] end",
    ]


def test_fetch_waits_for_no_run_and_says_so(sortie, patient_job):
    sortie("run", patient_job, "--detach", check=True)

    assert "sortie wait" in sortie.json("fetch", "last", "out", status=2)["findings"][0]["hint"]


def test_a_damaged_or_newer_run_is_reported_and_harms_no_other(sortie):
    damaged, newer, sound = (run_command(sortie, "true") for _ in range(3))
    Path(damaged["folder"], "run.json").write_text('{"format": 1, "i')
    Path(newer["folder"], "run.json").write_text('{"format": 99}')

    reply = sortie("list", "--json", check=True)

    assert [run["id"] for run in reply.json] == [sound["id"]]
    assert damaged["id"] in reply.err
    assert sortie.json("status", newer["id"], status=3)["findings"][0]["code"] == "run.newer-format"


def test_clean_spares_new_and_live_runs_and_keeps_checkpoints_unless_asked(sortie, patient_job):
    live = sortie.json("run", patient_job, "--detach")["id"]
    ended = run_command(sortie, 'echo 1 >"$SM_CHECKPOINT_DIR/step"')["id"]

    assert sortie.json("clean")["runs"] == []
    assert sortie.json("clean", live, status=2)["findings"][0]["code"] == "run.not-ended"
    assert sortie.json("clean", "--all", "--dry-run")["runs"] == [ended]
    [kept] = sortie.json("clean", "--all")["kept_checkpoints"]
    assert [run["id"] for run in sortie.json("list")] == [live]
    assert Path(kept, "step").read_text() == "1\n"
    assert not list(sortie.home.glob("cache/*/*"))

    sortie("clean", "--all", "--checkpoints", check=True)
    assert not Path(kept).exists()
