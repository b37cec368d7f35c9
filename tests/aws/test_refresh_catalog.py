"""tools/refresh_catalog.py against the real packages."""

import shutil
import subprocess

import pytest
from support.engines import ROOT, environment

DATA = ROOT / "src/core/catalog/data"


@pytest.fixture
def tables(tmp_path):
    return shutil.copytree(DATA, tmp_path / "data")


def refresh(folder):
    subprocess.run([environment("sdk") / "bin/python", ROOT / "tools/refresh_catalog.py", folder], check=True)


def names(table, columns):
    return {tuple(line.split("\t")[:columns]) for line in table.read_text().splitlines()}


def test_rows_that_were_removed_come_back(tables):
    gone = ("ml.p4d.24xlarge\t", "pytorch\ttraining\t2.1.0\t", "aws-iso-b\t")
    for table in tables.iterdir():
        table.write_text("".join(line for line in table.read_text().splitlines(True) if not line.startswith(gone)))

    refresh(tables)

    for name, columns in (("instances.tsv", 9), ("images.tsv", 11), ("partitions.tsv", 4)):
        assert names(tables / name, columns) >= names(DATA / name, columns)


def test_an_older_package_changes_no_row(tables):
    (tables / "sources.tsv").write_text("package\tversion\nbotocore\t99\nmoto\t99\nsagemaker\t99\n")
    limits = tables / "limits.tsv"
    limits.write_text(limits.read_text().replace("\t2500\t", "\t9999\t"))

    refresh(tables)

    assert "\t9999\tsagemaker:CreateTrainingJobRequest.HyperParameters.value" in limits.read_text()
    assert names(tables / "images.tsv", 11) >= names(DATA / "images.tsv", 11)
