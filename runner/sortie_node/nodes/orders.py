"""The rule that turns what happened on the nodes into one order for all of them."""

from __future__ import annotations

from typing import Collection, NamedTuple, Sequence

GRACE_AFTER_FAILURE = 5.0  # The other nodes can finish no collective step, so a longer wait only delays the report.

# The order that each kind of event leads to. A `done` event has none: it counts only once every node has sent one.
ORDER_AFTER = {"stop": "stop", "failed": "fail", "lost": "restart"}


class Event(NamedTuple):
    kind: str  # done, failed, stop (a request, or max_run) or lost (the node will be replaced)
    host: str
    reason: str = ""


class Order(NamedTuple):
    kind: str  # go, done, stop, fail or restart
    host: str = ""  # the node whose event caused it
    reason: str = ""

    @property
    def kill_after(self) -> float:
        """Seconds from SIGTERM to SIGKILL for a node's runner. The runner itself gives the script `stop_grace`."""
        return GRACE_AFTER_FAILURE if self.kind == "fail" else float("inf")


GO = Order("go")


def decide(hosts: Collection[str], events: Sequence[Event]) -> Order:
    """`events` are in order of arrival. The first that ends the attempt decides, since later ones are its effects."""
    for event in events:
        if event.kind in ORDER_AFTER:
            return Order(ORDER_AFTER[event.kind], event.host, event.reason)
    return Order("done") if {event.host for event in events}.issuperset(hosts) else GO
