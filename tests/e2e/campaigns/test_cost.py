"""What a job may cost, and the cap on it."""

import json
import random

import pytest
from beds.aws.training_job import Step
from support.training_jobs import found, job_file, plan


def limit_of(request):
    return request["StoppingCondition"]["MaxRuntimeInSeconds"]


def bill(aws, seconds):
    for job in aws.sagemaker.jobs.values():
        job.extra["BillableTimeInSeconds"] = seconds


def test_plan_shows_the_worst_case_and_a_cap_lowers_the_engines_own_limit(sortie):
    keys = {"price_per_hour": 18, "instance_count": 2, "max_run": 3480}

    assert plan(sortie, **keys)["estimate"] == {"cost_per_hour": 36, "max_cost": pytest.approx(36)}
    assert limit_of(plan(sortie, **keys, max_cost=100)["request"]) == 3480
    assert limit_of(plan(sortie, **keys, max_cost=18.001)["request"]) == 1800 - 120
    assert "36.00 USD" in sortie("plan", job_file(sortie, **keys), check=True).out


def test_without_a_price_there_is_no_estimate_and_a_cap_is_an_error(sortie):
    assert "estimate" not in plan(sortie)
    assert found(plan(sortie, max_cost=10, status=2), "error") == [("cost.no-price", "max_cost")]
    assert found(plan(sortie, max_cost=0.01, price_per_hour=5, status=2), "error") == [("cost.too-low", "max_cost")]


def test_a_run_asks_aws_for_the_training_price_and_plan_then_finds_it_in_the_cache(sortie, aws):
    sortie.enter(aws)
    aws.pricing.training["ml.g5.xlarge"] = 3.6

    sortie("run", job_file(sortie, max_cost=1.0005), "--detach", check=True)

    assert limit_of(aws.sagemaker.job.request) == 1000 - 120
    assert {call.region for call in aws.calls_to("GetProducts")} == {"us-east-1"}
    asked = len(aws.calls)
    assert plan(sortie)["estimate"]["cost_per_hour"] == 3.6
    assert len(aws.calls) == asked


def test_a_type_that_aws_lists_no_price_for_is_not_sent_under_a_cap(sortie, aws):
    sortie.enter(aws)

    assert found(sortie.json("run", job_file(sortie, max_cost=5), status=2), "error") == [("cost.no-price", "max_cost")]
    assert not aws.sagemaker.jobs


def test_the_jobs_of_a_sweep_are_sent_with_their_share_of_the_cap(sortie, aws):
    sortie.enter(aws)
    job = job_file(sortie, price_per_hour=3.6, max_cost=4.001, sweep={"grid": {"vars.n": [1, 2, 3, 4]}})

    sortie("run", job, "--detach", check=True)

    assert [limit_of(each.request) for each in aws.sagemaker.jobs.values()] == [1000 - 120] * 4


def test_no_sweep_can_cost_more_than_its_cap(sortie):
    generator = random.Random(3)
    for _ in range(25):
        price, cap = generator.uniform(0.1, 100), generator.uniform(3000, 20000)
        counts = [generator.randint(1, 8) for _ in range(generator.randint(1, 4))]
        sweep = {"grid": {"instance_count": counts, "queue.retry.attempts": generator.sample(range(1, 5), 2)}}
        keys = {"price_per_hour": price, "max_cost": cap, "max_run": generator.randint(600, 2_000_000)}
        fallback = [{"instance_count": 2}] * generator.randint(0, 1)

        planned = plan(sortie, **keys, sweep=sweep, fallback=fallback, queue={"name": "q"})

        worst = 0
        for each in (choice for first in planned["plans"] for choice in [first, *first.get("fallbacks", [])]):
            payload = each["request"]["serviceRequestPayload"]
            payload = json.loads(payload) if isinstance(payload, str) else payload
            node_hours = payload["ResourceConfig"]["InstanceCount"] * (limit_of(payload) + 120) / 3600
            worst += price * node_hours * each["request"]["retryStrategy"]["attempts"]
        assert worst <= cap
        assert planned["estimate"]["max_cost"] == pytest.approx(worst)


def test_status_shows_the_cost_so_far(sortie):
    run = sortie.json("run", sortie.job({"command": ["true"], "instance_count": 2, "price_per_hour": 180_000}))

    cost = sortie.json("status", "last")["details"]["cost_usd"]

    assert cost == pytest.approx(100 * (run["ended"] - run["started"]), abs=0.011)


@pytest.mark.parametrize("key", ["max_run", "train_max_run", "price_per_hour"])
def test_a_cap_neither_hides_a_mistaken_value_nor_adds_to_it(sortie, key):
    planned = plan(sortie, **{"max_cost": 5, "price_per_hour": 2, key: "abc"}, status=2)

    assert [code for code, _ in found(planned, "error")] == ["job.wrong-type"]


@pytest.mark.parametrize("region", ["us-gov-west-1", "cn-north-1"])
def test_no_price_is_asked_for_where_aws_has_none_in_dollars(sortie, aws, region):
    sortie.enter(aws)

    refusal = sortie.json("run", job_file(sortie, max_cost=5, region=region), status=2)

    assert ("cost.no-price", "max_cost") in found(refusal, "error")
    assert not aws.calls_to("GetProducts")


@pytest.mark.parametrize(
    ("settings", "nodes"), [({}, 2), ({"storage": "s3://kept/"}, 2), ({"kind": "RayJob", "ray": {"workers": 7}}, 8)]
)
def test_a_cap_on_kubernetes_covers_every_pod_until_the_clusters_own_deadline(sortie, settings, nodes):
    keys = {"backend": "kubernetes", "image_uri": "x", "command": ["true"], "instance_count": 2, "kubernetes": settings}

    spec = sortie.json("plan", sortie.job({**keys, "price_per_hour": 36, "max_cost": 400.001}))["objects"][-1]["spec"]

    pod = spec.get("template") or spec["rayClusterSpec"]["headGroupSpec"]["template"]
    assert nodes * (spec["activeDeadlineSeconds"] + pod["spec"]["terminationGracePeriodSeconds"]) == 40_000


def test_the_cost_so_far_counts_a_choice_that_ran_before_its_fallback(sortie, aws):
    sortie.enter(aws)
    aws.sagemaker.next_scripts = [[Step("Failed", reason="CapacityError: none left")], ["Completed"]]
    aws.before("DescribeTrainingJob", lambda *_: bill(aws, 1800), times=1000)
    sortie("run", job_file(sortie, price_per_hour=2, fallback=[{"price_per_hour": 20}]), check=True)

    assert sortie.json("status", "last")["details"]["cost_usd"] == 11


def test_the_cost_so_far_counts_each_of_batchs_attempts(sortie, aws):
    sortie.enter(aws)
    aws.batch.add_queue("q")
    aws.sagemaker.next_scripts = [["Training", Step("Failed", reason="InternalServerError")], ["Completed"]]
    aws.before("DescribeTrainingJob", lambda *_: bill(aws, 1800), times=1000)
    job = job_file(sortie, price_per_hour=2, instance_count=3, queue={"name": "q", "retry": {"attempts": 2}})
    sortie("run", job, "--detach", check=True)
    aws.batch.job.attempts[0].created -= 3600
    sortie("wait", "last", check=True)

    assert sortie.json("status", "last")["details"]["cost_usd"] == pytest.approx(6 + 3, abs=0.2)
