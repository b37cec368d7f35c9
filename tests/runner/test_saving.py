"""The file `saved`, from which Slurm's batch script learns that another attempt is wanted."""

import pytest

SCRIPT = """
def save(*_):
    with open(os.environ["SM_CHECKPOINT_DIR"] + "/state", "a") as file:
        file.write("x")
{handling}
print("ready", flush=True)
while True:
    {work}
    time.sleep(0.001)
"""
SAVES = "signal.signal(signal.SIGTERM, lambda *_: save() or sys.exit(143))"


def has_saved(job, handling, work):
    job.script(SCRIPT.format(handling=handling, work=work))
    job.spec |= {"report_saving": True, "stop_grace": 3}
    node = job.start()
    node.wait_for("ready")
    node.process.terminate()
    return (node.wait().folder / "output/saved").exists()


@pytest.mark.parametrize(
    ("handling", "work", "saved"),
    [
        (SAVES, "pass", True),
        ("signal.signal(signal.SIGTERM, save)", "pass", True),
        ("save(); signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))", "pass", False),
        ("signal.signal(signal.SIGTERM, signal.SIG_IGN)", "save()", False),
        ("", "save()", False),
    ],
    ids=["saves-and-exits", "saves-and-goes-on", "only-exits", "ignores-it", "dies"],
)
def test_a_script_has_saved_when_it_handles_sigterm_and_then_writes_a_checkpoint(job, handling, work, saved):
    assert has_saved(job, handling, work) == saved


@pytest.mark.parametrize("own_torchrun", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize(("handling", "work", "saved"), [(SAVES, "pass", True), ("", "save()", False)])
def test_under_torchrun_the_ranks_handlers_count(distributed, own_torchrun, handling, work, saved):
    job = distributed("torchrun")
    if own_torchrun:
        argv = ["python", "-m", "torch.distributed.run", f"--master_port={job.port}", "train.py"]
        job.spec["start"] = {"kind": "command", "argv": argv}

    assert has_saved(job, handling, work) == saved
