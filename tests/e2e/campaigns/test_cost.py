"""What a job may cost, and the cap on it."""

import json
import random

import pytest
from support.training_jobs import found, job_file, plan


def limit_of(request):
    return request["StoppingCondition"]["MaxRuntimeInSeconds"]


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
