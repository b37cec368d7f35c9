"""The rule that turns the nodes' events into one order."""

import importlib

import pytest
from support.engines import ROOT


@pytest.fixture
def decide(monkeypatch):
    """Takes events written as `kind host`, for the nodes a and b."""
    monkeypatch.syspath_prepend(ROOT / "runner")
    orders = importlib.import_module("sortie_node.nodes.orders")
    return lambda *events: orders.decide(["a", "b"], [orders.Event(*each.split(), reason=each) for each in events])


@pytest.mark.parametrize("events", [[], ["done a"], ["done b", "done b"]])
def test_the_job_goes_on_until_every_node_is_done(decide, events):
    assert decide(*events).kind == "go"
    assert decide(*events, "done a", "done b").kind == "done"


@pytest.mark.parametrize(("event", "order"), [("stop b", "stop"), ("failed b", "fail"), ("lost b", "restart")])
def test_one_nodes_event_is_an_order_for_all_and_later_events_do_not_change_it(decide, event, order):
    assert decide("done a", event) == (order, "b", event)
    assert decide(event, "failed a", "stop a", "lost a") == (order, "b", event)


def test_a_node_that_is_lost_after_it_was_done_restarts_the_job(decide):
    assert decide("done a", "lost a", "done b").kind == "restart"


def test_only_a_failure_cuts_the_scripts_grace_short(decide):
    assert [decide(f"{kind} a").kill_after for kind in ("failed", "stop", "lost")] == [5, float("inf"), float("inf")]
