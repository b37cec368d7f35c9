"""Fixtures for all tests. docs/testing.md describes them."""

import pytest
from support.sortie import Sortie

pytest_plugins = ["beds.fixtures"]


@pytest.fixture
def sortie(tmp_path):
    """The built program, in an empty project with a clean environment."""
    program = Sortie(tmp_path)
    yield program
    program.close()
