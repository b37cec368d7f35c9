"""Sweeps, `after`, `rerun` and `resume` on this machine."""

import os
import signal
import subprocess
from pathlib import Path

from support.waiting import wait_until


def shell_job(sortie, script, **keys):
    """The script gets the project's folder as $0, and `vars.n` as $1."""
    return sortie.job({"command": ["sh", "-c", script, sortie.project, "${vars.n}"], "vars": {"n": 0}, **keys})


def over(*values, **keys):
    return {"grid": {"vars.n": list(values)}, **keys}


def states(run):
    return [member["state"] for member in run["runs"]]


def kill_background_launcher(run):
    [pid] = subprocess.check_output(["pgrep", "-f", f"drive {run['folder']}"]).split()
    os.kill(int(pid), signal.SIGKILL)


def test_a_sweep_is_followed_listed_fetched_and_cleaned_as_one_run(sortie):
    job = shell_job(sortie, 'echo "said $1"; echo $1 >"$SM_MODEL_DIR/n"; exit $1', sweep=over(0, 3))

    run = sortie.json("run", job, status=1)

    assert (run["state"], states(run), run["reason"]) == ("failed", ["succeeded", "failed"], "1 failed, 1 succeeded")
    assert [each["id"] for each in sortie.json("list")] == [run["id"]]
    assert "vars.n=3" in sortie("status", "last").out
    assert sortie("logs", "last").out.startswith("[job 0] said 0\n[job 1] said 3\n")
    assert sortie("logs", run["runs"][1]["id"]).out.startswith("said 3\n")
    sortie("fetch", "last", "out", check=True)
    assert [(sortie.project / f"out/{index}/model/n").read_text() for index in (0, 1)] == ["0\n", "3\n"]
    sortie("clean", "last", check=True)
    assert os.listdir(sortie.home / "runs") == []


def test_max_parallel_bounds_the_jobs_that_run_at_once(sortie):
    script = 'echo + >>"$0/trace"; until [ $(grep -c + "$0/trace") -ge 2 ]; do sleep .05; done; echo - >>"$0/trace"'

    sortie("run", shell_job(sortie, script, sweep=over(*range(6), max_parallel=2)), check=True)

    trace = (sortie.project / "trace").read_text().split()
    assert len(trace) == 12
    assert max(2 * trace[:end].count("+") - end for end in range(len(trace))) == 2


def test_stop_takes_the_whole_sweep_and_starts_no_more(sortie):
    sortie("run", shell_job(sortie, "exec sleep 3600", sweep=over(1, 2, 3, max_parallel=2)), "--detach", check=True)

    run = sortie.json("stop", "last")

    assert (run["state"], states(run)) == ("stopped", ["stopped"] * 3)
    assert run["runs"][2]["reason"] == "it was never sent"


def test_resume_finishes_a_sweep_whose_launcher_died_with_the_code_it_had(sortie):
    sortie.write("src/run.sh", 'echo "first $2" >>"$1/trace"; until [ -e "$1/gate" ]; do sleep .05; done')
    job = {"entry_point": "run.sh", "source_dir": "src", "args": [sortie.project, "${vars.n}"]}
    run = sortie.json("run", sortie.job(job | {"sweep": over(1, 2, 3, max_parallel=1)}), "--detach")
    kill_background_launcher(run)
    sortie.write("src/run.sh", "edited")
    sortie.write("gate", "")
    wait_until(lambda: states(sortie("status", "last", "--json").json)[0] == "succeeded", "the first job")
    assert "sortie resume" in sortie.json("status", "last", status=3)["reason"]

    assert states(sortie.json("resume", "last")) == ["succeeded"] * 3
    sortie("resume", "last", check=True)

    assert (sortie.project / "trace").read_text() == "first 1\nfirst 2\nfirst 3\n"


def test_after_holds_a_job_until_the_other_has_succeeded(sortie):
    first = sortie.json("run", shell_job(sortie, 'until [ -e "$0/gate" ]; do sleep .05; done; touch "$0/made"'), "-d")

    second = sortie.json("run", shell_job(sortie, 'ls "$0/made"', after=first["id"]), "--detach")
    assert (second["state"], first["id"] in second["reason"]) == ("queued", True)
    sortie.write("gate", "")

    assert sortie("logs", second["id"], "--follow", check=True).out.endswith("made\n")


def test_a_job_never_starts_after_one_that_failed(sortie):
    first = sortie.json("run", shell_job(sortie, "exit 1"), status=1)

    second = sortie.json("run", shell_job(sortie, 'touch "$0/ran"', after=["last"]), status=1)

    assert (second["state"], first["id"] in second["reason"]) == ("failed", True)
    assert not (sortie.project / "ran").exists()


def test_rerun_repeats_the_stored_job_and_code_with_overrides_under_a_new_name(sortie):
    sortie.write("jobs/src/a.py", "import os, sys; print('a', *sys.argv[1:], os.listdir(os.environ['SM_CHANNEL_D']))")
    sortie.write("jobs/src/b.py", "print('b')")
    sortie.write("jobs/data/x", "")
    job = {"entry_point": "a.py", "source_dir": "src", "job_name": "mine", "inputs": {"d": "data"}}
    job |= {"args": ["${oc.env:WORD}", "\\${kept}"], "hyperparameters": {"n": 1}, "targets": {"t": {"args": []}}}
    first = sortie.json("run", sortie.job(job, "jobs/job.yaml"), env={"WORD": "then"})
    subprocess.run(["rm", "-r", "jobs/src", sortie.home / "cache"], cwd=sortie.project, check=True)

    def rerun(*args):
        return sortie("rerun", first["id"], *args, cwd="jobs/data", check=True).out

    assert rerun("hyperparameters.n=2") == "a then ${kept} -n 2 ['x']\n"
    assert sortie.json("status", "last")["name"].startswith("mine-20")
    assert rerun("--on", "t") == "a -n 1 ['x']\n"
    assert rerun("entry_point=b.py") == "b\n"
    assert sortie.json("rerun", "last", "entry_point=c.py", status=2)["findings"][0]["code"] == "code.missing"


def test_rerun_continue_goes_on_from_the_checkpoints(sortie):
    sortie("run", shell_job(sortie, 'echo x >>"$SM_CHECKPOINT_DIR/log"; wc -l <"$SM_CHECKPOINT_DIR/log"'), check=True)

    printed = [sortie("rerun", "last", *flags, check=True).out for flags in (["--continue"], ["--continue"], [])]

    assert printed == ["2\n", "3\n", "1\n"]


def test_cleaning_a_run_leaves_the_checkpoints_of_one_that_continued_it(sortie):
    first = sortie.json("run", shell_job(sortie, 'echo x >>"$SM_CHECKPOINT_DIR/log"'))
    second = sortie.json("rerun", "last", "--continue")

    sortie("clean", first["id"], "--checkpoints", check=True)

    assert Path(second["folder"], "checkpoints/log").read_text() == "x\nx\n"


def test_rerun_failed_repeats_only_the_failures(sortie):
    job = shell_job(sortie, '[ $1 = 1 ] || [ -e "$0/mended" ]', sweep=over(1, 2, 3))
    sortie.json("run", job, status=1)
    sortie.write("mended", "")

    again = sortie.json("rerun", "last", "--failed")

    assert [member["varied"] for member in again["runs"]] == [{"vars.n": 2}, {"vars.n": 3}]
    assert sortie.json("rerun", "last", "--failed", status=2)["findings"][0]["code"] == "rerun.nothing"


def test_a_rerun_of_a_sweep_takes_after_and_refuses_other_jobs(sortie):
    failed = sortie.json("run", shell_job(sortie, "exit 1"), status=1)
    sweep = sortie.json("run", shell_job(sortie, 'echo $1 >>"$0/trace"', sweep=over(1)))

    held = sortie.json("rerun", sweep["id"], f"after='{failed['id']}'", status=1)
    refused = sortie.json("rerun", sweep["id"], "sweep.grid={vars.n: [2]}", status=2)

    assert failed["id"] in held["runs"][0]["reason"]
    assert [each["code"] for each in refused["findings"]] == ["rerun.keeps-jobs"]
    assert (sortie.project / "trace").read_text() == "1\n"
