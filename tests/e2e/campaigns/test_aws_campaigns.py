"""Sweeps, fallback and reruns on the scripted AWS."""

import os
import random
import signal
from collections import Counter

import pytest
from beds.aws.training_job import Step
from support.training_jobs import job_file, submit
from support.waiting import wait_until

QUOTA = "ml.g5.xlarge for training job usage"
BIGGER = [{"instance_type": "ml.g5.2xlarge"}]


@pytest.fixture(autouse=True)
def _on_aws(sortie, aws):
    sortie.enter(aws)


def types_tried(aws):
    return [call.params["ResourceConfig"]["InstanceType"] for call in aws.calls_to("CreateTrainingJob")]


def seeds(count):
    return {"grid": {"hyperparameters.seed": list(range(count))}}


def test_a_sweep_waits_for_room_under_its_quota(sortie, aws):
    aws.quotas.applied[QUOTA] = 2
    aws.sagemaker.script = ["Training"]
    sortie.env["TOKEN"] = "made-up"
    run = submit(sortie, sweep=seeds(4), secrets=["TOKEN"])

    waiting = [job for job in sortie.json("status", run)["runs"] if job["state"] == "queued"]
    by_itself = sortie.json("status", waiting[0]["id"])
    aws.sagemaker.script = ["Completed"]
    for job in list(aws.sagemaker.jobs.values()):
        job.enter("Completed")

    assert [(QUOTA in job["reason"], job["state"]) for job in (*waiting, by_itself)] == [(True, "queued")] * 3
    assert sortie.json("wait", run)["reason"] == "4 succeeded"
    assert (len(aws.sagemaker.jobs), aws.secrets_manager.secrets) == (4, {})


def test_stopping_a_sweep_ends_its_waits_and_removes_their_secrets(sortie, aws):
    aws.quotas.applied[QUOTA] = 1
    aws.sagemaker.script = ["Training"]
    sortie.env["TOKEN"] = "made-up"
    run = submit(sortie, sweep=seeds(2), secrets=["TOKEN"])

    assert sortie.json("stop", run)["reason"] == "2 stopped"
    assert (len(aws.sagemaker.jobs), aws.secrets_manager.secrets) == (1, {})


def test_a_job_that_can_never_fit_its_quota_fails_at_once(sortie, aws):
    aws.quotas.applied[QUOTA] = 2

    run = sortie.json("run", job_file(sortie, sweep={"grid": {"instance_count": [3, 1]}}, logs=False), status=1)

    assert [job["state"] for job in run["runs"]] == ["failed", "succeeded"]


@pytest.mark.parametrize(("jobs", "rate"), [(20, 5), pytest.param(80, 1, marks=pytest.mark.slow)])
def test_a_sweep_under_the_rate_limit_makes_about_one_call_a_job(sortie, aws, jobs, rate):
    aws.limit_rate("CreateTrainingJob", per_second=rate)

    submit(sortie, sweep=seeds(jobs))

    assert len(aws.sagemaker.jobs) == jobs
    assert aws.count("CreateTrainingJob") <= 1.15 * jobs + 6


@pytest.mark.slow
def test_a_thousand_jobs_start_once_each_though_replies_are_lost_and_the_launcher_is_killed(sortie, aws):
    generator = random.Random(7)
    for _ in range(12):
        aws.drop_reply("CreateTrainingJob", after=generator.randrange(1000))
        aws.drop_request("CreateTrainingJob", after=generator.randrange(1000))
        aws.throttle(generator.choice(["CreateTrainingJob", "CopyObject"]), times=2, after=generator.randrange(1000))
    command = ["run", job_file(sortie, sweep={"grid": {"hyperparameters.seed": list(range(1000))}})]

    for killed_at in sorted(generator.sample(range(2, 950), 4)):
        launcher = sortie.start(*command, "--detach")
        wait_until(lambda n=killed_at: len(aws.sagemaker.jobs) >= n, "more jobs", timeout=600)
        os.killpg(launcher.pid, signal.SIGKILL)
        launcher.wait()
        command = ["resume", "last"]
    run = sortie.json(*command)

    started = Counter(job.request["HyperParameters"]["seed"] for job in aws.sagemaker.jobs.values())
    assert started == Counter(map(str, range(1000)))
    assert (run["state"], run["reason"]) == ("succeeded", "1000 succeeded")
    assert aws.count("PutObject") == 1


def test_a_job_that_is_refused_for_its_quota_falls_back(sortie, aws):
    aws.fail("CreateTrainingJob", "ResourceLimitExceeded", "The account-level service limit is 0", times=1)

    run = sortie.json("run", job_file(sortie, job_name="mine", fallback=BIGGER))

    assert types_tried(aws) == ["ml.g5.xlarge", "ml.g5.2xlarge"]
    assert (run["state"], run["name"]) == ("succeeded", "mine-fallback1")


def test_a_job_that_finds_no_capacity_falls_back_to_a_target_on_another_back_end(sortie, aws):
    aws.sagemaker.script = [Step("Failed", reason="CapacityError: Unable to provision requested ML compute capacity.")]

    reply = sortie("run", job_file(sortie, fallback=["here"], targets={"here": {"backend": "local"}}), check=True)

    assert reply.out == "training\n"
    assert sortie.json("status", "last")["backend"] == "local"


def test_after_max_pending_the_next_choice_starts_only_once_the_first_is_dead(sortie, aws):
    aws.sagemaker.next_scripts = [["Pending"], ["Completed"]]
    first_had_ended = []
    aws.before("CreateTrainingJob", lambda *_: first_had_ended.append(aws.sagemaker.job.ended), after=1)

    run = sortie.json("run", job_file(sortie, fallback=BIGGER, max_pending=1))

    assert types_tried(aws) == ["ml.g5.xlarge", "ml.g5.2xlarge"]
    assert run["state"] == "succeeded"
    assert [bool(each) for each in first_had_ended] == [True]


def test_the_launcher_stays_while_a_job_that_it_gave_up_is_slow_to_stop(sortie, aws):
    aws.sagemaker.next_scripts = [["Pending"], ["Completed"]]
    aws.sagemaker.stop = lambda job: job.follow([Step("Stopping", seconds=12), "Stopped"])

    run = sortie.json("run", job_file(sortie, fallback=BIGGER, max_pending=1))

    assert (run["state"], types_tried(aws)) == ("succeeded", ["ml.g5.xlarge", "ml.g5.2xlarge"])


def test_a_job_that_fails_by_itself_does_not_fall_back(sortie, aws):
    aws.sagemaker.script = [Step("Failed", reason="AlgorithmError: ExitCode 1")]

    assert sortie.json("run", job_file(sortie, fallback=BIGGER), status=1)["state"] == "failed"
    assert types_tried(aws) == ["ml.g5.xlarge"]
