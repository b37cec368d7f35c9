"""`on_end` runs once, when the run ends, whoever is watching."""

import json
import os
import signal
from pathlib import Path

from support.waiting import wait_until

NOTE_IT = "cat >> told.jsonl"
WAITS = "import os, time\nwhile not os.path.exists(os.environ['GO']): time.sleep(0.02)\n"


def job_of(sortie, script="", on_end=NOTE_IT, **keys):
    sortie.write("train.py", script)
    return sortie.job(
        {"entry_point": "train.py", "on_end": on_end, "environment": {"GO": sortie.project / "go"}} | keys
    )


def told(sortie):
    return [json.loads(line) for line in (sortie.project / "told.jsonl").read_text().splitlines()]


def state_of_on_end(sortie):
    return sortie("status", "last", "--json").json["on_end"]["state"]


def waiter_of(sortie, run):
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            words = path.read_bytes().split(b"\0")
        except OSError:
            continue
        if words[1:3] == [b"await", os.fsencode(sortie.home / "runs" / run)]:
            return int(path.parent.name)
    return None


def test_it_gets_the_runs_json_once_in_the_job_files_folder(sortie):
    job = job_of(sortie, "raise SystemExit(7)")
    (sortie.project / "elsewhere").mkdir()

    run = sortie.json("run", f"../{job}", cwd="elsewhere", status=1)
    for command in ("status", "wait", "resume", "stop"):
        sortie(command, run["id"])

    assert run.pop("on_end") == {"state": "succeeded", "exit_code": 0, "output": ""}
    assert told(sortie) == [run]
    assert (run["state"], run["exit_code"]) == ("failed", 7)


def test_it_runs_for_a_detached_run_that_nobody_asks_about(sortie):
    run = sortie.json("run", job_of(sortie, WAITS, on_end="cat > draft && mv draft told.jsonl"), "--detach")
    assert run["on_end"]["state"] == "waiting"
    assert not (sortie.project / "told.jsonl").exists()

    sortie.write("go", "")

    wait_until((sortie.project / "told.jsonl").exists, "on_end")
    assert [(each["id"], each["state"]) for each in told(sortie)] == [(run["id"], "succeeded")]


def test_its_failure_is_shown_with_secrets_masked_and_changes_no_state(sortie):
    job = job_of(sortie, on_end='echo "no way to $TOKEN" >&2; exit 5', secrets={"TOKEN": {"env": "TOKEN"}})

    reply = sortie("run", job, env={"TOKEN": "made-up-token"}, check=True)

    assert "on_end failed with code 5: no way to ********" in reply.err
    assert "failed with code 5" in sortie("status", "last", check=True).out
    run = sortie.json("status", "last")
    assert run["state"] == "succeeded"
    assert run["on_end"] == {"state": "failed", "exit_code": 5, "output": "no way to ********"}


def test_a_sweep_is_told_of_as_a_whole(sortie):
    job = job_of(sortie, sweep={"grid": {"hyperparameters.lr": [1, 2, 3]}, "max_parallel": 2})

    run = sortie.json("run", job)

    assert [(each["id"], len(each["runs"])) for each in told(sortie)] == [(run["id"], 3)]


def test_resume_runs_it_after_its_waiter_has_died(sortie):
    run = sortie("run", job_of(sortie, WAITS), "--detach", check=True).out.strip()
    os.kill(waiter_of(sortie, run), signal.SIGKILL)
    wait_until(lambda: state_of_on_end(sortie) == "unattended", "the waiter's death")
    sortie.write("go", "")
    assert f"`sortie resume {run}`" in sortie("wait", run, check=True).err

    for _ in range(2):
        sortie("resume", run, check=True)

    assert [each["state"] for each in told(sortie)] == ["succeeded"]


def test_a_line_that_has_begun_is_not_run_again(sortie):
    run = sortie.json("run", job_of(sortie, on_end=f"{NOTE_IT}; kill -KILL $PPID"))

    assert sortie.json("resume", run["id"])["on_end"]["state"] == "interrupted"
    assert len(told(sortie)) == 1


def test_it_may_fetch_and_clean_its_own_run(sortie):
    sortie.add_to_path(sortie.program.parent)
    line = "for verb in wait 'fetch . results' clean; do set -- $verb; sortie $1 $SORTIE_ENDED_RUN $3; done; touch done"
    script = "import os; open(os.environ['SM_MODEL_DIR'] + '/weights', 'w')"

    run = sortie("run", job_of(sortie, script, on_end=line), "--detach", check=True).out.strip()

    wait_until(lambda: (sortie.project / "done").exists() and not waiter_of(sortie, run), "on_end")
    assert (sortie.project / "results/model/weights").exists()
    assert not (sortie.home / "runs" / run).exists()
