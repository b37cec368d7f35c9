"""`list`, `note`, `show`, `logs --tail`, RUN left out, and what `run` and `stop` say."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from beds.aws.training_job import Step
from support.waiting import wait_until

TRAIN = "import sys\nprint('step 1: train loss 9.0, val loss', sys.argv[sys.argv.index('--lr') + 1])"
SWEEP = {"grid": {"hyperparameters.lr": [0.3, 0.2, 0.4]}}


def table(reply):
    """The rows, each by the headings of its columns."""
    heading, *rows = reply.out.splitlines()
    columns = list(re.finditer(r"\S+(?: \S+)* *", heading))
    ends = [column.start() for column in columns[1:]] + [None]
    return [
        {column[0].strip(): row[column.start() : end].strip() for column, end in zip(columns, ends, strict=True)}
        for row in rows
    ]


@pytest.fixture
def train(sortie):
    sortie.write("train.py", TRAIN)
    return sortie.job({"entry_point": "train.py", "hyperparameters": {"lr": 0.5, "out": "${paths.model}", "depth": 2}})


def test_list_keeps_the_runs_that_are_asked_for(sortie, shell):
    old, failed, elsewhere, new = (
        shell("true")["id"],
        shell("false", status=1)["id"],
        shell("true", folder="other")["id"],
        shell("true")["id"],
    )
    record = sortie.home / "runs" / old / "run.json"
    record.write_text(re.sub(r'"created": [\d.]+', '"created": 1000', record.read_text()))

    def listed(*words, **options):
        return [run["id"] for run in sortie.json("list", *words, **options)]

    assert listed("--limit", 2) == [elsewhere, new]
    assert listed("--state", "failed", "--limit", 1) == [failed]
    assert listed("--state", "stopped,Succeeded") == [old, elsewhere, new]
    assert listed("--here", "--since", "7d") == [failed, new]
    assert listed("--here", cwd="other") == [elsewhere]
    assert "no run matches" in sortie("list", "--state", "running", check=True).err
    for words in (["--state", "done"], ["--limit", "-1"], ["--since", "soon"]):
        assert sortie.json("list", *words, status=2)["findings"][0]["hint"]


def test_the_list_shows_the_objective_what_differs_and_the_note(sortie, train):
    sortie("run", train, "note=first try", check=True)
    sortie("run", train, "hyperparameters.lr=0.25", "hyperparameters.amp=true", check=True)
    sweep = sortie.json("run", train, f"sweep={SWEEP}", "note=wide")

    rows = [(row["OBJECTIVE"], row["ARGUMENTS"], row["NOTE"]) for row in table(sortie("list", check=True))]

    assert rows == [
        ("val_loss=0.5", "--lr 0.5", "first try"),
        ("val_loss=0.25", "--lr 0.25 --amp True", ""),
        ("val_loss=0.2", "3 jobs over lr", "wide"),
    ]
    assert [run["note"] for run in sortie.json("list")] == ["first try", None, "wide"]
    assert [job["note"] for job in sweep["runs"]] == ["wide"] * 3
    assert re.search(r"^note +wide$", sortie("status").out, re.MULTILINE)


def test_a_note_and_arguments_are_masked_before_they_are_cut_and_stay_on_their_line(sortie, shell):
    sortie.write("key.txt", "sourced-s3cr3t\n")
    shell("true")
    note = "a\nb\x1b[31m " + "x" * 42 + " sourced-s3cr3t"
    shell("true", note=note, args=["--api-key", "flag-s3cr3t"], secrets={"KEY": {"file": "key.txt"}})

    said = [sortie(command, check=True).out for command in ("list", "status", "show")]

    assert len(said[0].splitlines()) == 3
    assert "--api-key ********" in said[0]
    assert not any(re.search("\x1b|sourced|s3cr3t", text) for text in said)


def test_the_list_has_the_objective_of_an_ended_run_without_its_engine(sortie, aws, train):
    sortie.enter(aws)
    aws.sagemaker.script = [Step("Training", logs=["loss=2", "loss=1.5"]), "Completed"]
    keys = ["backend=sagemaker", f"role={aws.role}", "instance_type=ml.m5.xlarge", "framework_version=2.5.1"]
    sortie("run", train, *keys, "--detach", check=True)
    sortie("wait", check=True)
    asked = aws.count("DescribeLogStreams"), aws.count("DescribeTrainingJob")

    assert table(sortie("list"))[0]["OBJECTIVE"] == "loss=1.5"
    next(sortie.home.glob("runs/*/score.json")).unlink()
    assert "OBJECTIVE" not in sortie("list").out
    assert "request:" in sortie("show", check=True).out
    assert (aws.count("DescribeLogStreams"), aws.count("DescribeTrainingJob")) == asked
    sortie("metrics", check=True)
    assert table(sortie("list"))[0]["OBJECTIVE"] == "loss=1.5"


def test_the_list_has_the_objective_at_the_end_of_a_progress_bar_of_any_length(sortie, shell):
    log = Path(shell("true")["folder"], "logs/algo-1.log")
    os.truncate(log, 20 << 20)
    with log.open("a") as file:
        file.writelines(f"\rEpoch 0: 50%|#| 1/2 [00:01<00:01, 1.0it/s, loss={loss}]" for loss in (0.5, 0.25))

    assert table(sortie("list"))[0]["OBJECTIVE"] == "loss=0.25"


def test_show_has_the_plan_of_the_run_and_where_its_files_are(sortie, train):
    plan = sortie.json("plan", train)
    run = sortie.json("run", train)
    sortie.write("job.yaml", "edited since")

    shown, text = sortie.json("show"), sortie("show", run["id"], check=True).out

    assert shown.keys() - {"id", "places"} == plan.keys()
    assert (shown["name"], shown["bundle"]) == (run["name"], plan["bundle"])
    assert {"folder", "code", "logs", "model", "output", "checkpoints"} <= shown["places"].keys()
    assert all(place in text for place in shown["places"].values())
    assert all(part in text for part in ("train.py --depth 2 --lr 0.5", "  lr: 0.5\n", "processes:"))


def test_show_has_each_job_of_a_sweep_also_before_it_is_sent(sortie, shell, train):
    sortie("run", train, f"sweep={SWEEP}", check=True)
    sent = sortie.json("show")
    first = shell("exec sleep 3600", "--detach")["id"]
    shell("true", "--detach", after=[first], sweep=SWEEP, fallback=[{"instance_count": 2}])

    waiting = sortie.json("show")

    assert [plan["node"]["args"][3] for plan in sent["plans"]] == ["0.3", "0.2", "0.4"]
    assert [plan["varied"] for plan in waiting["plans"]] == [plan["varied"] for plan in sent["plans"]]
    assert waiting["plans"][0]["fallbacks"][0]["job"]["instance_count"] == 2
    assert "has not been sent" in sortie("show", check=True).out


def test_run_may_be_left_out_only_where_a_command_reads(sortie, train):
    first, last = (sortie.json("run", train)["id"] for _ in range(2))

    for words in (["status"], ["logs"], ["wait"], ["show"], ["report"], ["fetch", "out"]):
        assert sortie.json(*words)["id"] == last
    assert sortie.json("diff", first)["files"] == []
    for words in (["stop"], ["rerun"], ["resume"], ["fetch"], ["fetch", "last"], ["fetch", first[:5]]):
        assert sortie.json(*words, status=2)["findings"][0]["code"] == "cli.usage"


def test_tail_gives_the_last_lines_of_each_node_of_each_job(sortie, shell):
    shell(r"seq 20000; printf 'a\rb\n\nend'")
    for count, text in [(0, ""), (1, "end"), (4, "20000\na\rb\n\nend")]:
        assert sortie("logs", "--tail", count, check=True).out == text
    assert sortie("logs", "--tail", 10**9).out == sortie("logs").out
    assert sortie("logs", "--tail", "x").status == 2

    shell("seq 20000", instance_count=2, sweep={"grid": {"vars.n": [0, 1]}})

    assert sortie("logs", "--tail", 2).out.splitlines() == [
        f"[job {job}] [{node} algo-{node + 1}] {line}" for job in (0, 1) for node in (0, 1) for line in (19999, 20000)
    ]
    assert sortie("logs", "--tail", 1, "--node", 1, "--follow").out.startswith("[job 0] 20000\n[job 1] 20000\n")


def test_tail_with_follow_loses_no_later_line(sortie, shell):
    shell(f"seq 5; until [ -e '{sortie.project}/gate' ]; do sleep 0.05; done; seq 6 9", "--detach")
    wait_until(lambda: "5" in sortie("logs").out, "the log")
    follower = sortie.start("logs", "--tail", 1, "--follow")
    assert follower.stdout.readline() == "5\n"

    sortie.write("gate", "")

    assert follower.stdout.read() == "6\n7\n8\n9\n"


def test_tail_reads_a_hundredth_of_a_large_log_at_most(sortie, shell):
    log = Path(shell("true")["folder"], "logs/algo-1.log")
    os.truncate(log, 10**9)
    lines = [f"line {number}\n" for number in range(100)]
    with log.open("a") as file:
        file.writelines(["\n", *lines])

    # A shell's count of the bytes read includes those of the children that it has waited for.
    command = ["sh", "-c", '"$0" logs --tail 20; cat /proc/$$/io >&2', sortie.program]
    done = subprocess.run(command, env=sortie.env, cwd=sortie.project, capture_output=True, text=True, check=True)

    assert done.stdout == "".join(lines[-20:])
    assert 0 < int(re.search(r"rchar: (\d+)", done.stderr)[1]) < 10**7


def test_stop_asks_all_runs_before_it_waits_and_a_bad_name_hides_none(sortie, shell):
    # Each ends only when both have been asked to.
    script = 'trap \'touch "$0/$$"; until [ $(ls "$0" | wc -l) = 2 ]; do sleep 0.05; done; exit\' TERM\n'
    script += "echo ready; while :; do sleep 0.05; done"
    (asked := sortie.project.with_name("asked")).mkdir()
    first, second = (shell(script, "--detach", args=[asked], stop_grace="1h")["id"] for _ in range(2))
    wait_until(lambda: all("ready" in sortie("logs", run).out for run in (first, second)), "both logs")

    answers = sortie.json("stop", first, "nobody", second, status=2)

    assert [(each.get("id"), each.get("state")) for each in answers[::2]] == [(first, "stopped"), (second, "stopped")]
    assert (answers[1]["run"], answers[1]["findings"][0]["code"]) == ("nobody", "run.unknown")
    assert sortie.json("stop", first)["id"] == first


def test_a_traceback_is_shown_once_though_the_log_and_the_reason_keep_theirs(sortie):
    (met := sortie.project.with_name("met")).mkdir()
    script = "import os, signal, sys, time\nsignal.signal(signal.SIGTERM, signal.SIG_IGN)\n"
    script += "open(f'{sys.argv[1]}/{os.getpid()}', 'w')\nwhile len(os.listdir(sys.argv[1])) < 2: time.sleep(0.01)\n"
    sortie.write("train.py", script + "raise ValueError('it ' + 'broke')")

    reply = sortie("run", sortie.job({"entry_point": "train.py", "args": [met], "instance_count": 2}))

    assert (str(reply).count("Traceback"), str(reply).count("raise ValueError")) == (1, 1)
    assert reply.err.endswith("exited with code 1\nValueError: it broke\n")
    assert sortie("logs").out.count("Traceback") == 2
    assert sortie("wait").err.count("Traceback") == 1
    assert "Traceback" not in sortie("logs", "--follow").err


def test_off_a_terminal_a_sweep_is_not_reported_at_each_change(sortie):
    sweep = {"grid": {"vars.n": list(range(4))}, "max_parallel": 1}

    reply = sortie("run", sortie.job({"command": ["sleep", "0.3"], "sweep": sweep}), check=True)

    assert 1 <= len(re.findall(r"^sortie: (?:running|starting|submitting|queued): ", reply.err, re.MULTILINE)) <= 2


def test_the_help_starts_with_the_everyday_commands_and_each_has_a_group(sortie):
    groups = dict(re.findall(r"^(\w[\w ]+):\n((?:  \S+.*\n)+)", sortie("--help").out, re.MULTILINE))

    assert list(groups) == [
        "every day",
        "inside a running job",
        "more about runs",
        "AWS",
        "HyperPod recipes",
        "setting up",
        "example",
    ]
    assert groups["every day"].split()[0] == "run"
