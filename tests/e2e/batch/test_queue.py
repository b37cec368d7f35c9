"""Training jobs that wait in a Batch queue, on the scripted AWS."""

import json

import pytest
from beds.aws.training_job import Step
from support.training_jobs import found, job_file, plan, submit


@pytest.fixture(autouse=True)
def _on_aws(sortie, aws):
    sortie.enter(aws)
    aws.batch.add_queue("training")


def test_a_job_with_a_queue_goes_to_batch_as_planned_with_max_run_as_its_timeout(sortie, aws):
    aws.batch.add_queue("shared", fair_share=True)
    queue = {"name": "shared", "share": "vision", "priority": 7, "tags": {"team": "all", "site": "north"}}
    keys = {"job_name": "trial", "queue": queue, "max_run": "3d", "tags": {"team": "vision"}}
    planned = plan(sortie, **keys)

    submit(sortie, **keys)

    sent = dict(aws.batch.job.request)
    assert sent.pop("clientToken")
    assert (planned["backend"], planned["request"]) == ("batch", sent)
    assert (sent["shareIdentifier"], sent["schedulingPriority"]) == ("vision", 7)
    assert sent["timeoutConfig"] == {"attemptDurationSeconds": 3 * 86400}
    assert sent["tags"] == {"team": "vision", "site": "north"}
    assert "Tags" not in json.loads(sent["serviceRequestPayload"])


@pytest.mark.parametrize(
    ("keys", "code", "key"),
    [
        ({"backend": "batch", "queue": None}, "batch.no-queue", "queue"),
        ({"queue": {"name": "q", "priority": 10000}}, "batch.limit", "queue.priority"),
        ({"queue": {"name": "q", "retry": {"attempts": 11}}}, "batch.limit", "queue.retry.attempts"),
        ({"queue": {"name": "q", "tags": {"sets": "a,b"}}}, "batch.limit", "queue.tags.sets"),
        ({"hyperparameters": dict.fromkeys("abcde", "x" * 2100)}, "batch.payload-too-large", "hyperparameters"),
    ],
)
def test_what_batch_would_refuse_is_found_before_any_call(sortie, aws, keys, code, key):
    answer = sortie.json("run", job_file(sortie, **{"queue": "training"} | keys), status=2)

    assert found(answer, "error") == [(code, key)]
    assert aws.calls == []


def test_a_job_waits_in_its_queue_and_can_be_stopped_there(sortie, aws):
    aws.batch.hold = True
    submit(sortie, queue="training")

    status = sortie.json("status", "last")

    assert (status["state"], status["reason"]) == ("queued", "waiting in the queue training")
    assert sortie("logs", "last", check=True).out == ""
    assert sortie.json("stop", "last")["state"] == "stopped"
    assert aws.sagemaker.jobs == {}


def test_a_running_job_is_stopped_through_batch(sortie, aws):
    aws.sagemaker.script = ["Training"]
    submit(sortie, queue="training")

    assert sortie.json("stop", "last")["state"] == "stopped"
    assert (aws.count("StopTrainingJob"), aws.sagemaker.job.status) == (0, "Stopped")


def test_logs_and_results_follow_the_training_job_across_attempts(sortie, aws):
    aws.sagemaker.next_scripts = [
        [Step("Training", logs=["first attempt"]), Step("Failed", reason="InternalServerError", logs=["lost"])],
        [Step("Training", logs=["second attempt"]), "Completed"],
    ]

    reply = sortie("run", job_file(sortie, queue={"name": "training", "retry": {"attempts": 2}}), check=True)
    last = aws.batch.job.attempts[1]
    last.save(model={"model.pt": "weights"})
    fetched = sortie.json("fetch", "last", "results")

    assert reply.out == sortie("logs", "last").out == "first attempt\nlost\nsecond attempt\n"
    assert (fetched["details"]["attempts"], fetched["details"]["training_job"]) == (2, last.name)
    assert (sortie.project / "results/model/model.pt").read_text() == "weights"


def test_a_failure_has_the_training_jobs_reason_and_its_log_outlives_batchs_record(sortie, aws):
    reason = "AlgorithmError: ExecuteUserScriptError:\nExitCode 7\n"
    aws.sagemaker.script = [Step("Failed", reason=reason, logs=["out of memory"])]
    submit(sortie, queue="training")

    status = sortie.json("wait", "last", status=1)
    aws.batch.jobs.clear()

    assert (status["state"], status["exit_code"], status["reason"]) == ("failed", 7, reason)
    assert sortie("logs", "last", check=True).out == "out of memory\n"


def test_a_failure_for_lack_of_quota_is_marked(sortie, aws):
    aws.quotas.applied["ml.g5.xlarge for training job usage"] = 0
    submit(sortie, queue="training")

    assert sortie.json("wait", "last", status=1)["details"]["lacking"] == "quota"


def test_a_refusal_shows_batchs_words_and_leaves_no_run(sortie, aws):
    reply = sortie("run", job_file(sortie, queue="absent", job_name="trial"))

    assert reply.status == 3
    assert "JobQueue absent not found" in reply.err
    assert sortie.json("list") == []


def test_a_name_is_refused_while_its_job_is_in_the_queue(sortie, aws):
    aws.batch.hold = True
    submit(sortie, queue="training", job_name="trial")
    uploaded = aws.s3.under()
    sortie.write("train.py", "print('other')")

    answer = sortie.json("run", job_file(sortie, queue="training", job_name="trial"), status=2)

    assert found(answer, "error") == [("name.taken", "job_name")]
    assert aws.s3.under() == uploaded


def test_an_earlier_identical_job_is_not_taken_for_a_request_that_was_lost(sortie, aws):
    first = submit(sortie, queue="training", job_name="trial")
    sortie("wait", first, check=True)
    sortie("clean", first, check=True)
    aws.drop_request("SubmitServiceJob")

    submit(sortie, queue="training", job_name="trial")

    assert len(aws.batch.jobs) == 2


def test_a_repeat_that_batch_refuses_is_not_taken_for_a_refusal_of_the_job(sortie, aws):
    aws.drop_reply("SubmitServiceJob")
    aws.fail("ListServiceJobs", "ClientException", "not listed yet", times=2)

    submit(sortie, queue="training")

    assert len(aws.batch.jobs) == 1
    assert sortie.json("wait", "last")["state"] == "succeeded"


def test_a_job_that_sortie_did_not_start_is_found_by_id_or_by_name_in_its_queue(sortie, aws, tmp_path):
    aws.sagemaker.script = [Step("Training", logs=["hello"])]
    submit(sortie, queue="training", job_name="theirs")
    sortie.env["SORTIE_HOME"] = str(tmp_path / "another home")

    assert sortie.json("status", aws.batch.job.id, "--on", "batch")["state"] == "running"
    assert sortie("logs", "theirs", "queue=training", "--on", "batch", check=True).out == "hello\n"
    assert sortie("status", "nobodys", "--on", "batch").status == 2


def test_a_job_that_the_queues_time_limit_ends_for_want_of_capacity_falls_back(sortie, aws):
    aws.batch.hold = True
    run = submit(sortie, queue="training", fallback=[{"queue": None}])
    aws.batch.job.reason = "CAPACITY:INSUFFICIENT_INSTANCE_CAPACITY - Service cannot fulfill the capacity requested"
    waiting = sortie.json("status", run)

    aws.batch.job.reach_time_limit()

    assert (waiting["state"], waiting["details"]["lacking"]) == ("queued", "capacity")
    assert (sortie.json("wait", run)["backend"], len(aws.sagemaker.jobs)) == ("sagemaker", 1)


def test_a_preempted_attempt_has_its_place_in_the_log_and_the_cost(sortie, aws):
    aws.sagemaker.next_scripts = [[Step("Training", logs=["before"])], [Step("Completed", logs=["after"])]]
    submit(sortie, queue="training")
    aws.batch.job.attempts[0].created -= 100
    aws.batch.job.preempt()

    details = sortie.json("wait", "last")["details"]

    assert sortie("logs", "last", check=True).out == "before\nafter\n"
    assert details["attempts"] == 2
    assert details["earlier_attempts_seconds"] >= 100


def test_a_failure_for_debugger_names_the_cure(sortie, aws):
    aws.sagemaker.debugger_closed = True

    reason = sortie.json("wait", submit(sortie, queue="training", runner="toolkit"), status=1)["reason"]

    assert "`debugger_hook_config: false` and `disable_profiler: true`" in reason
