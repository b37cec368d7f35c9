"""Fixtures for all tests. docs/testing.md describes them."""

import signal

import pytest
from support.sortie import Sortie

pytest_plugins = ["beds.fixtures", "beds.scheduling"]


@pytest.fixture(scope="session", autouse=True)
def _default_signals():
    """`nohup` and a shell's `&` start us with signals ignored, which every program that a test starts would inherit."""
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGHUP, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)  # We still ignore it, but a child gets the default action.


@pytest.fixture
def sortie(tmp_path):
    """The built program, in an empty project with a clean environment."""
    program = Sortie(tmp_path)
    yield program
    program.close()
