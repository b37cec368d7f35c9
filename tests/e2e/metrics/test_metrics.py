"""`sortie metrics`, and the checks on a job's metrics."""

import csv
import io
from pathlib import Path

import pytest
from beds.aws.training_job import Step
from support.waiting import wait_until


def values(readings):
    return [reading["value"] for reading in readings]


def test_a_log_is_read_as_a_terminal_would_show_it(sortie, job):
    log = b"loss=1\r\n 10%|\xff| loss=2,\r 20%| loss=3]\n"
    log += b"\x1b[1mloss\x1b[0m=\x1b[32m4e-2\x1b[0m\nloss=nan\nloss=-inf\nloss=+5"
    sortie("run", job(f"os.write(1, {log})"), check=True)

    assert values(sortie.json("metrics", "last")["loss"]) == [1, 2, 3, 0.04, ".nan", "-.inf", 5]
    assert sortie("logs", "last", "--node", "0").out.encode(errors="surrogateescape") == log


def test_half_a_number_is_no_reading_while_the_job_runs(sortie, job):
    sortie("run", job("os.write(1, b'loss=1\\nloss=0.'); time.sleep(3600)"), "--detach", check=True)
    wait_until(lambda: "loss=0." in sortie("logs", "last").out, "the log")

    assert values(sortie.json("metrics", "last")["loss"]) == [1]


def test_a_run_that_has_no_clock_still_has_values(sortie, job):
    sortie("run", job("print('loss=1')"), check=True)
    [clock] = sortie.home.glob("runs/*/logs/*.times")
    clock.unlink()

    assert sortie.json("metrics", "last") == {"loss": [{"time": None, "value": 1}]}
    assert sortie("metrics", "last", "--csv").out.splitlines()[1] == "loss,0,,1"
    assert sortie("report", "last").status == 0


def test_cloudwatch_gives_the_times_on_sagemaker(sortie, job, aws):
    sortie.enter(aws)
    aws.sagemaker.script = [Step("Training", logs=["loss=2", "other", "loss=1"]), "Completed"]
    keys = {"backend": "sagemaker", "role": aws.role, "instance_type": "ml.m5.xlarge", "framework_version": "2.5.1"}
    run = sortie.json("run", job("", logs=False, **keys))

    readings = sortie.json("metrics", "last")["loss"]

    assert values(readings) == [2, 1]
    assert all(abs(reading["time"] - run["created"]) < 3600 for reading in readings)


def test_the_chart_shows_the_range_and_which_way_it_goes(sortie, job):
    sortie("run", job("for step in range(5000): print(f'loss={5000 - step}')"), check=True)

    heading, top, *_, bottom, _axis, labels = sortie("metrics", "last", check=True).out.splitlines()

    assert heading.startswith("loss  last 1, lowest 1, highest 5000; 5000 readings")
    assert top.split()[0] == "5000"
    assert len(top) < 25
    assert bottom.split()[0] == "1"
    assert len(bottom) == 79
    assert labels.split() == ["1", "reading", "5000"]


def test_a_sweep_has_the_readings_of_each_job(sortie, job):
    sortie("run", job("print('loss=9'); print('loss=' + sys.argv[2])", sweep={"grid": {"hyperparameters.n": [5, 2]}}))

    readings = sortie.json("metrics", "last")["loss"]
    rows = list(csv.DictReader(io.StringIO(sortie("metrics", "last", "--csv").out)))
    table = [line.split() for line in sortie("metrics", "last").out.splitlines()[2:]]

    assert [(each["job"], each["value"]) for each in readings] == [(0, 9), (0, 5), (1, 9), (1, 2)]
    assert [(int(row["job"]), float(row["time"])) for row in rows] == [(each["job"], each["time"]) for each in readings]
    assert table == [
        ["0", "hyperparameters.n=5", "█▄", "5", "5", "9"],
        ["1", "hyperparameters.n=2", "█▁", "2", "2", "9"],
    ]


def test_a_damaged_job_does_not_hide_the_rest_of_its_sweep(sortie, job):
    run = sortie.json("run", job("print('loss=1')", sweep={"grid": {"hyperparameters.n": [0, 1]}}))
    Path(run["runs"][0]["folder"], "plan.json").write_text("{")

    reply = sortie("metrics", run["id"], "--json", check=True)

    assert [each["job"] for each in reply.json["loss"]] == [1]
    assert "damaged" in reply.err
    assert sortie.json("report", run["id"])["best"]["index"] == 1


def test_a_metric_can_be_defined_afterwards_and_its_name_stays_text_in_csv(sortie, job):
    sortie("run", job("print('a 1 b 2')", metric_definitions=None), check=True)
    assert sortie.json("metrics", "last", status=2)["findings"][0]["code"] == "metric.none"

    reply = sortie("metrics", "last", "--csv", "--define", r'@x,"y"=(?<=b )(\d)', check=True)

    assert [(row["metric"], row["value"]) for row in csv.DictReader(io.StringIO(reply.out))] == [('\'@x,"y"', "2")]


def test_without_definitions_the_usual_names_are_read_with_their_steps(sortie, job):
    script = "print('step 0: train loss 4.5, val loss 4.25'); print({'spread': 2, 'epoch': 1}); print('cost is 7')"
    sortie("run", job(script, metric_definitions=None), check=True)

    found = sortie.json("metrics", "--define", r"val_loss=cost is (\d)")
    rows = csv.DictReader(io.StringIO(sortie("metrics", "--csv").out))

    assert {name: values(each) for name, each in found.items()} == {"val_loss": [7], "train_loss": [4.5], "spread": [2]}
    assert (found["train_loss"][0]["step"], found["spread"][0].keys()) == (0, {"time", "value"})
    assert [(row["metric"], row["step"]) for row in rows] == [("train_loss", "0"), ("val_loss", "0"), ("spread", "")]
    assert sortie("metrics").out.startswith("train_loss  last 4.5 at step 0,")


def test_an_objective_needs_no_definition(sortie, job):
    keys = {"metric_definitions": None, "objective": {"maximize": "spread"}}
    sweep = {"grid": {"hyperparameters.n": [2, 5]}}
    sortie("run", job("print('loss', sys.argv[2], 'spread:', sys.argv[2])", sweep=sweep, **keys), check=True)

    assert {"index": 1, "metric": "spread", "value": 5}.items() <= sortie.json("report")["best"].items()
    assert "spread=5" in sortie("list").out


@pytest.mark.parametrize("words", [["--define", "loss"], ["--define", "a=("], ["--csv"], ["--node", "1"]])
def test_bad_options_are_refused(sortie, job, words):
    sortie("run", job(""), check=True)

    assert sortie.json("metrics", "last", *words, status=2)["findings"][0]["hint"]


def test_a_pattern_that_backtracks_without_end_is_given_up_and_the_others_go_on(sortie, job):
    sortie("run", job("for _ in range(2000): print('a' * 60 + '!b loss=1')\nprint('loss=N/A')"), check=True)

    reply = sortie("metrics", "last", "--json", "--define", r"slow=^(a|aa)+b", check=True)

    assert (len(reply.json["loss"]), reply.json["slow"]) == (2000, [])
    assert "slow: its Regex backtracks too much, so the rest of the log was skipped" in reply.err
    assert 'loss: on 1 line its Regex took what is not a number, such as "N/A"' in reply.err


@pytest.mark.parametrize(
    ("keys", "finding"),
    [
        ({"metric_definitions": [{"Name": "a", "Regex": "a=(.*"}]}, ("error", "metric.bad-regex")),
        ({"metric_definitions": [{"Name": "a", "Regex": "a=.*"}]}, ("warning", "metric.no-group")),
        ({"objective": {"minimize": "los"}}, ("error", "metric.unknown")),
        ({"objective": {"minimize": "loss", "maximize": "loss"}}, ("error", "metric.two-objectives")),
    ],
)
def test_a_mistake_in_a_metric_is_found_before_the_job_runs(sortie, job, keys, finding):
    [found] = sortie("check", job("", **keys), "--json").json["findings"]

    assert (found["severity"], found["code"]) == finding
    assert found["line"] > 1
