"""Fixtures for all tests. docs/testing.md describes them."""

import signal

import pytest
from support.sortie import Sortie

pytest_plugins = ["beds.fixtures"]


def pytest_configure():
    # A shell's `&` starts us with Ctrl-C ignored, which every program that a test interrupts would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def sortie(tmp_path):
    """The built program, in an empty project with a clean environment."""
    program = Sortie(tmp_path)
    yield program
    program.close()
