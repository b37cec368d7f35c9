import json
import shutil
import subprocess
import sys
from pathlib import Path

from support.engines import ROOT
from support.waiting import wait_until


def test_a_bed_has_its_own_name_and_no_route_out(bed):
    assert bed.run("hostname").stdout == "bed\n"
    assert [route["dst"] for route in json.loads(bed.run("ip", "--json", "route").stdout)] == ["10.200.0.0/24"]


def test_servers_end_when_the_test_process_is_killed(bed, tmp_path):
    lock = tmp_path / "lock"
    script = f"""
from beds.namespace import Bed
bed = Bed()
bed.serve("holder", "flock", {str(lock)!r}, "sleep", "inf")
print(bed.folder, flush=True)
input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT / "tests", **pipes) as owner:
        folder = Path(owner.stdout.readline().strip())
        wait_until(lambda: not bed.succeeds("flock", "--nonblock", lock, "true"), "the server to take its lock")
        owner.kill()
    wait_until(lambda: bed.succeeds("flock", "--nonblock", lock, "true"), "the server to end")
    shutil.rmtree(folder)
