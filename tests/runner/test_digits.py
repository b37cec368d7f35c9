"""examples/digits, on two nodes."""

import json
import re

import pytest
from support.engines import ROOT


def digits(distributed):
    job = distributed("torchrun")
    job.files["train.py"] = (ROOT / "examples/digits/src/train.py").read_text()
    return job


def finish(job, epochs):
    job.spec["args"] = ["--epochs", str(epochs)]
    nodes = job.start_all(2)
    assert [node.code for node in nodes] == [0, 0], nodes[0].stderr + nodes[1].stderr
    assert (job.folder / "model/model.pt").exists()
    return nodes[0].stdout.decode(), json.loads((job.folder / "data/metrics.json").read_text())


@pytest.mark.slow
def test_it_learns_and_a_stopped_run_resumes_to_the_same_weights(distributed):
    job = digits(distributed)
    job.spec["args"] = ["--epochs", "100000"]
    nodes = job.start_all(2)
    nodes[0].wait_for("epoch 1:")
    for node in nodes:
        node.process.terminate()
    assert [node.result["outcome"] for node in nodes] == ["stopped", "stopped"]
    done = int(re.search(rb"stopped with a checkpoint after epoch (\d+)", nodes[0].stdout)[1])
    epochs = max(20, done + 1)

    log, resumed = finish(job, epochs)
    _, unbroken = finish(digits(distributed), epochs)

    assert log.startswith(f"resuming after epoch {done}\n")
    assert resumed == unbroken
    assert unbroken["accuracy"] >= 0.90
