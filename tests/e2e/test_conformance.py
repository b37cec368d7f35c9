"""The recorded cases in ../shared/cases, judged by their own tool."""

import runpy
import subprocess
import sys

import pytest
from support.engines import ROOT, shared
from support.sortie import PROGRAM

TOOL = ROOT.parent / "shared/tools/conform"
SUITES = runpy.run_path(str(TOOL))["SUITES"] if TOOL.exists() else ["all"]


@pytest.mark.parametrize("suite", list(SUITES))
def test_every_recorded_case_is_reproduced(suite):
    command = [sys.executable, shared("tools/conform"), suite, "--sortie", PROGRAM]

    done = subprocess.run(command, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr
