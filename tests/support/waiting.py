"""Tests wait for conditions, never for a length of time."""

import time


def wait_until(predicate, what, timeout=120):
    """Returns the predicate's first true value. `what` completes "timed out waiting for ..."."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    pause = 0.01
    while not (value := predicate()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"timed out after {timeout} s waiting for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.5)
    return value
