"""examples/digits, on two nodes."""

import json

from support.engines import ROOT


def digits(distributed):
    job = distributed("torchrun")
    job.files["train.py"] = (ROOT / "examples/digits/src/train.py").read_text()
    return job


def finish(job):
    nodes = job.start_all(2)
    assert [node.code for node in nodes] == [0, 0], nodes[0].stderr + nodes[1].stderr
    assert (job.folder / "model/model.pt").exists()
    return nodes[0].stdout.decode(), json.loads((job.folder / "data/metrics.json").read_text())


def test_it_learns_and_a_stopped_run_resumes_to_the_same_weights(distributed):
    _, unbroken = finish(digits(distributed))
    assert unbroken["accuracy"] >= 0.90

    job = digits(distributed)
    nodes = job.start_all(2)
    nodes[0].wait_for("epoch 1:")
    for node in nodes:
        node.process.terminate()
    assert [node.result["outcome"] for node in nodes] == ["stopped", "stopped"]
    log, resumed = finish(job)

    assert log.startswith("resuming after epoch")
    assert resumed == unbroken
