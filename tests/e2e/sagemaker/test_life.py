"""Status, logs, stop and fetch, on the scripted AWS."""

import os
import signal
import time
from pathlib import Path

import pytest
from beds.aws.training_job import Step
from support.training_jobs import job_file, submit
from support.waiting import wait_until


@pytest.fixture(autouse=True)
def _on_aws(sortie, aws):
    sortie.enter(aws)
    aws.sagemaker.script = ["Training"]


def test_a_run_shows_its_wait_and_its_log_and_ends_with_the_job(sortie, aws):
    aws.sagemaker.script = ["Pending", Step("Training", logs=["epoch 1"]), Step("Completed", logs=["saved"])]

    reply = sortie("run", job_file(sortie), check=True)

    assert reply.out == "epoch 1\nsaved\n"
    assert "queued: Training job waiting for capacity" in reply.err


def test_status_gives_the_wait_for_capacity_and_the_billable_time_of_all_nodes(sortie, aws):
    aws.sagemaker.script = ["Pending"]
    submit(sortie, instance_count=2)
    job = aws.sagemaker.job

    waiting = sortie.json("status", "last")
    job.enter("Completed")
    job.transitions[0]["StartTime"] = job.transitions[0]["EndTime"] - 300
    job.extra = {"TrainingTimeInSeconds": 100, "BillableTimeInSeconds": 40}
    ended = sortie.json("status", "last")

    assert (waiting["state"], waiting["details"]["lacking"]) == ("queued", "capacity")
    assert (ended["state"], ended["exit_code"]) == ("succeeded", 0)
    seconds = [ended["details"][f"{name}_seconds"] for name in ("capacity_wait", "training", "billable")]
    assert seconds == [300, 200, 80]


@pytest.mark.parametrize(
    ("runner", "reason", "code"),
    [
        ("toolkit", 'AlgorithmError: ExecuteUserScriptError:\nExitCode 7\nErrorMessage "", exit code: 1', 7),
        ("toolkit", "AlgorithmError: the script's own words, exit code: 1", None),
        ("sortie", "AlgorithmError: the script's own words, exit code: 9", 9),
        ("sortie", "AlgorithmError: algo-1: rank 0 exited with code 5\n" + "x" * 1000 + ", exit code: 5", 5),
        ("sortie", "ClientError: Data download failed", None),
    ],
    ids=range(5),
)
def test_a_failure_has_its_reason_and_the_scripts_code_where_that_is_known(sortie, aws, runner, reason, code):
    aws.sagemaker.script = [Step("Failed", reason=reason)]
    submit(sortie, runner=runner)

    status = sortie.json("wait", "last", status=1)

    assert (status["state"], status["exit_code"], status["reason"]) == ("failed", code, reason[:1024])


@pytest.mark.parametrize("keys", [{}, {"sweep": {"grid": {"hyperparameters.lr": [1]}}}], ids=["job", "sweep"])
def test_a_token_in_the_command_that_the_toolkit_quotes_is_masked_in_text(sortie, aws, keys):
    aws.sagemaker.script = [Step("Failed", reason='AlgorithmError: Command "train.py --hub_token made-up-123"')]
    submit(sortie, hyperparameters={"hub_token": "made-up-123"}, **keys)

    for words in (["wait"], ["status"], ["logs", "--follow"]):
        reply = sortie(*words, "last")
        assert "--hub_token ********" in reply.out + reply.err
        assert "made-up" not in reply.out + reply.err


@pytest.mark.parametrize("may_read_logs", [True, False])
def test_under_the_toolkit_a_failure_is_diagnosed_from_the_log_and_the_reason(sortie, aws, may_read_logs):
    error = "torch.OutOfMemoryError: CUDA out of memory."
    lines = ["Traceback (most recent call last):", '  File "/opt/ml/code/train.py", line 7, in <module>', error]
    reason = f'AlgorithmError: ExecuteUserScriptError:\nExitCode 1\nErrorMessage "{error}"'
    aws.sagemaker.script = ["Training", Step("Failed", reason=reason, logs=[f"[rank2]: {line}" for line in lines])]
    submit(sortie, runner="toolkit")
    if not may_read_logs:
        aws.deny("DescribeLogStreams")

    found = sortie.json("wait", "last", status=1)["diagnosis"]

    place = (2, "train.py", 7) if may_read_logs else (None, None, None)
    assert (found["cause"], found["rank"], found["file"], found["line"]) == ("gpu-memory", *place)


def test_a_failure_for_lack_of_capacity_is_marked(sortie, aws):
    aws.sagemaker.script = [Step("Failed", reason="CapacityError: Unable to provision requested ML compute capacity.")]
    submit(sortie)

    assert sortie.json("status", "last", status=1)["details"]["lacking"] == "capacity"


def test_a_job_that_runs_out_of_time_ends_the_wait_with_its_reason(sortie, aws):
    aws.sagemaker.script = ["Training", "MaxRuntimeExceeded"]

    reply = sortie("run", job_file(sortie, max_run="2h", logs=False))

    assert reply.status == 1
    assert "it reached max_run, 2h (MaxRuntimeExceeded)" in reply.err


def test_empty_pages_do_not_end_a_log_and_another_jobs_lines_stay_out(sortie, aws):
    submit(sortie, job_name="trial")
    aws.sagemaker.job.log("1", "2", "3", None, None, "4", "5", "6")
    aws.cloudwatch.put("trial-2/algo-1-1", "not ours")

    assert sortie("logs", "last", check=True).out.split() == list("123456")


def test_every_stream_of_every_node_is_read_in_order_through_small_pages(sortie, aws):
    aws.cloudwatch.page_size = 2
    submit(sortie, job_name="trial", instance_count=10)
    aws.cloudwatch.put("trial/algo-10-1700000000", "a", "b", "c", "d", "e")
    aws.cloudwatch.put("trial/algo-10-1700000900", "after an interruption")
    aws.cloudwatch.put("trial/algo-2-1700000000", "second node")

    whole = sortie("logs", "last", check=True).out.splitlines()
    one = sortie("logs", "last", "--node", "9", check=True).out.splitlines()

    assert one == ["a", "b", "c", "d", "e", "after an interruption"]
    assert [line.removeprefix("[9 algo-10] ") for line in whole if line.startswith("[9 ")] == one
    assert "[1 algo-2] second node" in whole


def test_reading_logs_keeps_to_ten_calls_a_second(sortie, aws):
    aws.cloudwatch.page_size = 1
    submit(sortie)
    aws.sagemaker.job.log(*map(str, range(30)))

    began = time.monotonic()
    assert len(sortie("logs", "last", check=True).out.split()) == 30

    assert aws.count("GetLogEvents") <= 10 + 10 * (time.monotonic() - began)


def test_an_expired_token_loses_and_repeats_no_line(sortie, aws):
    submit(sortie)
    aws.sagemaker.job.log("early", None, "late")
    (stream,) = aws.cloudwatch.groups["/aws/sagemaker/TrainingJobs"].values()
    stream[0]["timestamp"] -= 90_000_000
    aws.fail("GetLogEvents", "InvalidParameterException", "The specified nextToken is invalid.", times=1, after=1)

    assert sortie("logs", "last", check=True).out.split() == ["early", "late"]


def follow(sortie, aws, **options):
    """Starts a run, and returns once it shows the job's first line."""
    aws.sagemaker.script = [Step("Training", logs=["epoch 1"])]
    process = sortie.start("run", job_file(sortie), **options)
    assert process.stdout.readline() == "epoch 1\n"
    return process


def test_ctrl_c_detaches_and_says_how_to_come_back_or_stop(sortie, aws):
    process = follow(sortie, aws)

    os.killpg(process.pid, signal.SIGINT)

    said = process.communicate()[1]
    assert process.returncode == 130
    assert "sortie logs --follow" in said
    assert "sortie stop" in said
    assert aws.sagemaker.job.status == "InProgress"


def test_following_goes_on_with_fresh_keys_when_the_old_ones_expire(sortie, aws):
    credentials = Path(sortie.env["HOME"]) / ".aws/credentials"
    credentials.parent.mkdir()
    profile = "[default]\naws_access_key_id = {}\naws_secret_access_key = made-up\n"
    credentials.write_text(profile.format("first"))
    process = follow(sortie, aws, env={"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None})

    credentials.write_text(profile.format("second"))
    aws.expire_keys("first")
    aws.sagemaker.job.enter("Completed", logs=["epoch 2"])

    assert process.stdout.read() == "epoch 2\n"
    assert process.wait() == 0


def test_without_fresh_keys_it_says_that_the_job_still_runs_and_how_to_attach(sortie, aws):
    process = follow(sortie, aws)

    aws.expire_keys()

    said = process.communicate()[1]
    assert process.returncode == 3
    assert "expired" in said
    assert "still runs" in said
    assert "sortie logs --follow" in said


def test_stop_waits_for_the_end_and_a_stopped_job_exits_1(sortie, aws):
    submit(sortie)

    assert sortie.json("stop", "last")["state"] == "stopped"
    assert sortie("wait", "last").status == 1


def test_stopping_a_job_that_has_just_ended_succeeds(sortie, aws):
    submit(sortie)
    aws.before("StopTrainingJob", lambda call: aws.sagemaker.job.enter("Completed"))

    assert sortie.json("stop", "last")["state"] == "succeeded"


@pytest.mark.parametrize("plain", [False, True])
def test_fetch_gives_the_model_and_the_output(sortie, aws, plain):
    submit(sortie, disable_output_compression=plain)
    aws.sagemaker.job.save(model={"net/model.pt": "weights"}, output={"metrics.json": "{}"})
    aws.sagemaker.job.enter("Completed")

    sortie("fetch", "last", "results", check=True)

    assert (sortie.project / "results/model/net/model.pt").read_text() == "weights"
    assert (sortie.project / "results/output/metrics.json").read_text() == "{}"


def test_fetch_writes_nothing_outside_its_folder(sortie, aws):
    submit(sortie)
    aws.sagemaker.job.save(model={"../../escaped": "x"})
    aws.sagemaker.job.enter("Completed")

    sortie("fetch", "last", "results")

    assert aws.count("GetObject") > 0
    assert not (sortie.project / "escaped").exists()


def test_a_job_that_sortie_did_not_start_has_the_same_life(sortie, aws):
    job = aws.sagemaker.add_job("theirs", script=[Step("Training", logs=["hello"])])
    job.save(model={"model.pt": "weights"})
    there = ("--on", "sagemaker")

    assert sortie.json("status", "theirs", *there)["state"] == "running"
    assert sortie("logs", "theirs", *there).out == "hello\n"
    assert sortie.json("stop", "theirs", *there)["state"] == "stopped"
    sortie("fetch", "theirs", "results", *there, check=True)
    assert (sortie.project / "results/model/model.pt").read_text() == "weights"
    assert sortie("status", "nobodys", *there).status == 2


def test_a_job_that_sagemaker_no_longer_knows_is_unknown_and_harms_no_other(sortie, aws):
    submit(sortie, job_name="gone")
    submit(sortie, job_name="here")
    del aws.sagemaker.jobs["gone"]

    assert {run["name"]: run["state"] for run in sortie.json("list")} == {"gone": "unknown", "here": "running"}


def test_the_statuses_of_many_runs_are_asked_for_at_once(sortie, aws):
    for _ in range(3):
        submit(sortie)
    aws.hang("DescribeTrainingJob")

    listing = sortie.start("list", env={"SORTIE_AWS_TIMEOUT": "600"})

    wait_until(lambda: aws.count("DescribeTrainingJob") == 3, "three calls that are all unanswered")
    aws.clear_faults()
    assert listing.communicate()[0].count("running") == 3


@pytest.mark.parametrize("queue", [None, "training"])
def test_checkpoints_are_fetched_while_the_job_runs(sortie, aws, queue):
    aws.batch.add_queue("training")
    submit(sortie, checkpoint_s3_uri="s3://saved/ck", queue=queue)
    for name in ("ck/new/weights", "ck/old", "ck2/other"):
        aws.s3.put(f"s3://saved/{name}", name)
    aws.before("GetObject", lambda call: aws.s3.buckets["saved"].objects.pop("ck/old", None), times=None)

    sortie("fetch", "last", "results", "--checkpoints", check=True)

    folder = sortie.project / "results/checkpoints"
    assert [file.read_text() for file in folder.rglob("*") if file.is_file()] == ["ck/new/weights"]
