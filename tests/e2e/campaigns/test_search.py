"""Random and adaptive search, and early stopping."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from support.waiting import wait_until

X = {"vars.x": {"uniform": [0, 10]}}
BOWL = """echo "$1" >>"$0/trace"; awk "BEGIN { print \\"loss=\\" ($1 - 3)^2 }" """


def search(sortie, script=BOWL, space=X, trials=12, sweep=None, **keys):
    """The script gets the project's folder as $0, and `vars.x` as $1."""
    command = ["sh", "-c", script, sortie.project, "${vars.x}"]
    sweep = {"search": space, "trials": trials, "seed": 1, "max_parallel": 1, **(sweep or {})}
    return sortie.job({"command": command, "objective": {"minimize": "loss"}, "sweep": sweep, **keys})


def xs(run):
    return [job["varied"].get("vars.x") for job in run["runs"]]


def traced(sortie):
    return [float(word) for word in (sortie.project / "trace").read_text().split()]


def errors(sortie, job, *words):
    findings = sortie.json("check", job, *words, status=2)["findings"]
    return [each for each in findings if each["severity"] == "error"]


def test_an_adaptive_search_closes_in_and_its_best_job_has_a_name(sortie):
    run = sortie.json("run", search(sortie))

    assert traced(sortie) == xs(run)
    best = min(run["runs"], key=lambda job: abs(job["varied"]["vars.x"] - 3))
    assert best["varied"]["vars.x"] == pytest.approx(3, abs=0.02)
    assert sortie.json("status", "last/best")["id"] == best["id"]
    assert sortie.json("status", f"{run['id']}/3")["id"] == run["runs"][3]["id"]
    assert "no job 12" in sortie("status", "last/12").err
    assert run["details"]["seed"] == 1

    assert xs(sortie.json("rerun", "last")) == xs(run)
    assert traced(sortie) == xs(run) * 2


def test_a_killed_launcher_loses_repeats_and_redraws_no_trial(sortie):
    undisturbed = xs(sortie.json("run", search(sortie)))
    (sortie.project / "trace").unlink()
    gated = BOWL + '; until [ -e "$0/go-$(wc -l <"$0/trace")" ]; do sleep .02; done'
    for count in {*range(1, 13)} - {7, 9}:
        sortie.write(f"go-{count}", "")
    run = sortie.json("run", search(sortie, gated), "--detach")

    for count in (7, 9):
        wait_until(lambda: (sortie.project / "trace").exists() and len(traced(sortie)) == count, "a trial")  # noqa: B023
        [pid] = subprocess.check_output(["pgrep", "-f", f"drive {run['folder']}"]).split()
        os.kill(int(pid), signal.SIGKILL)
        wait_until(lambda: "resume" in sortie.json("status", "last")["reason"], "the launcher to go")
        assert xs(sortie.json("status", "last")) == undisturbed[:count] + [None] * (12 - count)
        with Path(run["folder"], "search.jsonl").open("a") as log:
            log.write(f'{{"index": {count}, "varied": {{"vars.x": 1')
        sortie.write(f"go-{count}", "")
        sortie("resume", "last", "--detach", check=True)

    assert xs(sortie.json("wait", "last")) == traced(sortie) == undisturbed


def test_chosen_values_reach_every_key_that_is_made_of_them_as_text(sortie):
    sortie.write("train.sh", 'echo "$SM_HPS" "$TAG" "$@" >"$SM_MODEL_DIR/seen"; echo loss=$SM_HP_LR')
    sortie.write("hp.yaml", "lr: 1\nout: runs/${lr}\n")
    space = {"hyperparameters.lr": {"log": [1e-3, 1]}, "vars.v": {"choice": ["$(a) b", "\\${c}"]}}
    keys = {"entry_point": "train.sh", "hyperparameters": "hp.yaml", "objective": {"minimize": "loss"}}
    keys["environment"] = {"TAG": "${vars.v}-${sweep.index}"}
    run = sortie.json("run", sortie.job(keys | {"sweep": {"search": space, "trials": 7}}))

    lr, v = (run["runs"][6]["varied"][key] for key in space)
    sortie("fetch", "last/6", "got", check=True)
    seen = (sortie.project / "got/model/seen").read_text()
    assert json.JSONDecoder().raw_decode(seen)[0] == {"lr": lr, "out": f"runs/{lr}"}
    assert " " + v.removeprefix("\\") + "-6 " in seen


def test_a_key_that_picks_the_code_or_another_value_is_drawn_at_the_launch(sortie):
    space = X | {"vars.size": {"choice": ["a", "b"]}, "instance_count": {"integer": [1, 2]}}
    keys = {"vars": {"widths": {"a": 1, "b": 2}}, "environment": {"WIDTH": "${vars.widths.${vars.size}}"}}

    findings = sortie.json("check", search(sortie, space=space, **keys))["findings"]

    drawn = [each["key"] for each in findings if each["code"] == "search.drawn-at-launch"]
    assert drawn == ["sweep.search.vars.size", "sweep.search.instance_count"]


def test_a_random_search_runs_what_plan_shows_for_the_seed_that_it_drew(sortie):
    job = search(sortie, trials=3, sweep={"method": "random", "seed": None, "grid": {"vars.repeat": [1, 2]}})

    run = sortie.json("run", job)

    plans = sortie.json("plan", job, f"sweep.seed={run['details']['seed']}")["plans"]
    assert [plan["varied"] for plan in plans] == [each["varied"] for each in run["runs"]]
    assert len(set(xs(run))) == 3


@pytest.mark.parametrize(
    ("script", "why"),
    [
        ("exit 7", "job 0 failed"),
        ("echo loss=inf; exit 7", "job 0 failed"),
        ("echo lost=1", "job 0 printed no finite loss"),
    ],
)
def test_a_search_whose_first_jobs_give_nothing_spends_no_more(sortie, script, why):
    run = sortie.json("run", search(sortie, f'echo 1 >>"$0/trace"; {script}', trials=20), status=1)

    assert len(traced(sortie)) == 5
    assert why in run["reason"]


@pytest.mark.parametrize(
    ("written", "code", "line"),
    [
        ("vars.x: {uniform: [1, 1]}", "search.bad-range", 6),
        ("vars.x: {integer: [3, 1]}", "search.bad-range", 6),
        ("vars.x: {log: [0, 1]}", "search.bad-range", 6),
        ("vars.x: {log: [1, 2, 3]}", "search.bad-range", 6),
        ("vars.x: {uniform: [0, .inf]}", None, 6),
        ("vars.x: {choice: []}", "search.bad-range", 6),
        ("vars.x: {log: [1, 2], uniform: [1, 2]}", "search.bad-range", 6),
        ("vars.x: {logg: [1, 2]}", "job.unknown-key", 6),
        ("hyperparamters.x: {log: [1, 2]}", "job.unknown-key", 6),
        ("instance_count: {integer: [0, 1]}", None, 6),
        ("vars.x: {log: [1, 2]}", "search.unused", 6),
        ("vars.x: {log: [1, 2]}\n    vars.x.a: {log: [1, 2]}", "search.overlap", 7),
        ("sweep.trials: {integer: [1, 2]}", "sweep.whole-run-key", 6),
        ("vars.x: {log: [1, 2]}\n  grid: {vars.y: [1]}", "search.and-grid", 7),
        ("vars.x: {log: [1, 2]}\n  early_stop: 3", None, 7),
    ],
)
def test_a_wrong_search_is_refused_by_file_and_line(sortie, written, code, line):
    head = "command: [echo]\nobjective: {minimize: loss}\nsweep:\n  trials: 1\n  search:\n"
    sortie.write("job.yaml", f"{head}    {written}\n")

    first = errors(sortie, "job.yaml")[0]

    assert (first["file"], first["line"], first["code"]) == ("job.yaml", line, code or first["code"])


@pytest.mark.parametrize("sweep", [{"search": X, "trials": 2}, {"grid": {"vars.x": [1]}, "early_stop": True}])
def test_comparing_jobs_needs_an_objective(sortie, sweep):
    [error] = errors(sortie, sortie.job({"command": ["echo", "${vars.x}"], "sweep": sweep}))

    assert (error["code"], error["file"]) == ("search.no-objective", "job.yaml")


def test_a_grid_and_a_range_can_be_given_on_the_command_line(sortie):
    job = sortie.job({"command": ["echo"], "sweep": {"grid": {"vars.a": [1, 2]}}})
    plans = sortie.json("plan", job, "sweep.grid.vars.a=[3]", "sweep.grid.vars.b.c=[x,y]")["plans"]
    assert [plan["varied"] for plan in plans] == [{"vars.a": 3, "vars.b.c": each} for each in "xy"]

    plans = sortie.json("plan", search(sortie, trials=1), "sweep.search.environment.Y={choice: [7]}")["plans"]
    assert plans[0]["varied"]["environment.Y"] == 7


def test_max_cost_is_shared_by_all_trials(sortie):
    job = search(sortie, price_per_hour=1, max_cost=24)

    assert sortie.json("plan", job)["estimate"]["max_cost"] == pytest.approx(24, abs=0.01)


@pytest.mark.parametrize("by", ["last", "best"])
def test_trailing_and_diverged_jobs_get_sigterm_and_do_not_fail_the_sweep(sortie, by):
    # The two best end by themselves. The others wait after their second reading, until they are stopped.
    script = """trap 'echo saved; exit 0' TERM; echo loss=$1; echo loss=$1
        case $1 in 2|1) ;; *) while :; do sleep .05; done;; esac; for _ in 1 2 3 4 5 6; do echo loss=$1; done"""
    sweep = {"grid": {"vars.x": [2, 5, "nan", 1]}, "max_parallel": 1, "early_stop": True}
    command = ["sh", "-c", script, sortie.project, "${vars.x}"]

    run = sortie.json(
        "run", sortie.job({"command": command, "objective": {"minimize": "loss", "by": by}, "sweep": sweep})
    )

    assert run["state"] == "succeeded"
    ends = [(job["state"], job.get("details", {}).get("early")) for job in run["runs"]]
    assert ends == [("succeeded", None), ("stopped", True), ("stopped", True), ("succeeded", None)]
    assert run["runs"][2]["reason"] == "stopped early: its loss was not finite at reading 2"
    assert sortie("logs", "last/1").out.endswith("saved\n")
    assert "no job" in sortie("rerun", "last", "--failed").err


@pytest.mark.parametrize(("by", "winner"), [("last", 1), ("best", 0)])
def test_objective_by_says_which_reading_ranks_a_job(sortie, by, winner):
    sweep = {"grid": {"vars.x": ["9 1", "2 3"]}}
    command = ["sh", "-c", "printf 'accuracy=%s\\n' $0", "${vars.x}"]
    job = {"command": command, "objective": {"maximize": "accuracy", "by": by}, "sweep": sweep}

    run = sortie.json("run", sortie.job(job))

    assert sortie.json("status", "last/best")["id"] == run["runs"][winner]["id"]
