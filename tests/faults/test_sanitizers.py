import json
import os
import signal
from pathlib import Path

import pytest
from support.sanitizers import IN_USE
from support.sortie import Sortie
from support.waiting import wait_until


@pytest.mark.skipif(not IN_USE, reason="needs SORTIE_PRESET=sanitize or threads")
def test_a_report_from_a_supervisor_in_the_background_fails_the_test(tmp_path):
    sortie = Sortie(tmp_path)
    run = sortie.json("run", sortie.job({"command": ["sleep", "3600"]}), "--detach")
    claim = Path(run["folder"], "supervisor.json")
    wait_until(claim.exists, "the supervisor")

    os.kill(json.loads(claim.read_text())["pid"], signal.SIGSEGV)

    with pytest.raises(AssertionError, match="Sanitizer: SEGV"):
        sortie.close()
