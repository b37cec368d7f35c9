"""Where the runner looks for AWS. Nothing is sent there."""

import subprocess
import sys

from support.engines import ROOT


def test_the_runner_knows_every_partition_of_the_catalog():
    lines = (ROOT / "src/core/catalog/data/partitions.tsv").read_text().splitlines()
    _, *rows = (line.split("\t") for line in lines if not line.startswith("#"))
    expected = {region: f"https://ssm.{region}.{domain}" for _, _, domain, region in rows}
    script = "import sys; from sortie_node.aws.signing import *; print(*(endpoint({}, 'ssm', r) for r in sys.argv[1:]))"

    said = subprocess.check_output([sys.executable, "-B", "-c", script, *expected], cwd=ROOT / "runner", text=True)

    assert said.split() == list(expected.values()) != []
