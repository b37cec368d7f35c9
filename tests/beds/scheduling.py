"""Shares the tests out among pytest-xdist's workers: all tests of one bed go to one worker, so the bed starts once."""

import os

import pytest

# The beds that are slow to start, those with the most work first.
_SHARED_BEDS = ("kubernetes", "slurm", "docker", "kubernetes_api", "minio", "moto")


def pytest_xdist_auto_num_workers():
    """The workers of the four busiest beds mostly wait for their engines, so they need no core of their own."""
    return len(os.sched_getaffinity(0)) + 4


def _bed_of(item):
    named = {*item.fixturenames, *(mark.args[0] for mark in item.iter_markers("bed"))}
    return next((bed for bed in _SHARED_BEDS if bed in named), None)


@pytest.hookimpl(tryfirst=True)  # xdist's own hook reads the groups.
def pytest_collection_modifyitems(config, items):
    if not hasattr(config, "workerinput"):
        return
    for item in items:
        item.add_marker(pytest.mark.xdist_group(_bed_of(item) or f"{item.path.parent.name}.{item.path.stem}"))
    # A bed's tests take the longest, so they start first.
    items.sort(key=lambda item: (*_SHARED_BEDS, None).index(_bed_of(item)))
