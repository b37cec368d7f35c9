"""What follows Slurm's shortest time limit. An attempt takes half a minute, so each test runs its jobs side by side."""

from pathlib import Path

import pytest

ATTEMPT = """
folder = pathlib.Path(os.environ['SM_CHECKPOINT_DIR'])
attempt = int(os.environ.get('SLURM_RESTART_COUNT', 0))
print('training')
"""
SAVES_ON_SIGTERM = """
def save(*_):
    (folder / 'state').write_text('saved')
    sys.exit(143)
signal.signal(signal.SIGTERM, save)
if not (folder / 'state').exists(): time.sleep(3600)
"""
SAVES_AND_DIES = """
while True:
    (folder / 'state').write_text(str(time.time()))
    time.sleep(0.01)
"""
SAVES_AND_NEVER_RESUMES = """
signal.signal(signal.SIGTERM, lambda *_: sys.exit((folder / 'state').write_text(str(time.time()))))
time.sleep(3600)
"""
FINISHES_IN_ITS_GRACE = """
def finish(*_):
    pathlib.Path(os.environ['SM_MODEL_DIR'], 'weights').write_text('trained')
    sys.exit(0)
signal.signal(signal.SIGTERM, finish)
time.sleep(3600)
"""


def run_to_their_ends(cluster, sortie, scripts, **keys):
    """Gives each run's last status, with the number of its attempts."""
    held = {"time": 1, "sbatch": {"hold": True}}
    runs = [sortie.json("run", cluster.job(ATTEMPT + each, held, **keys), "--detach")["id"] for each in scripts]
    jobs = [sortie.json("status", run)["details"]["job_id"] for run in runs]
    for run in runs:  # As if it had had that many attempts already.
        Path(sortie.home, "runs", run, "requeues").write_text("19\n")
    cluster.run("scontrol", "release", ",".join(jobs))

    def all_have_ended():
        rows = cluster.bed.run("squeue", "--noheader", f"--jobs={','.join(jobs)}", "--format=%i %T %r").stdout
        for job, *state in map(str.split, rows.splitlines()):
            if state == ["PENDING", "BeginTime"] and job not in hurried:
                cluster.restart_at_once(job)
                hurried.add(job)
            elif state[0] == "RUNNING":
                hurried.discard(job)
        return not rows

    hurried = set()
    cluster.bed.wait_until(all_have_ended, "the jobs to end")
    return [
        sortie("status", run, "--json").json | {"attempts": sortie("logs", run).out.count("training")} for run in runs
    ]


def test_with_slurm_time_alone_only_a_script_that_saves_on_sigterm_is_requeued(cluster, sortie):
    scripts = [SAVES_ON_SIGTERM, SAVES_AND_NEVER_RESUMES, SAVES_AND_DIES, "time.sleep(3600)", FINISHES_IN_ITS_GRACE]

    saver, endless, *others = run_to_their_ends(cluster, sortie, scripts)

    assert (saver["state"], saver["attempts"]) == ("succeeded", 2)
    assert (endless["state"], endless["attempts"]) == ("stopped", 2)
    assert "after 20 requeues" in endless["reason"]
    for run in others:
        assert (run["state"], run["attempts"]) == ("stopped", 1)
        assert all(words in run["reason"] for words in ("saved no checkpoint", "slurm.time", "max_run"))
    sortie("fetch", others[-1]["id"], "out", check=True)
    assert (sortie.project / "out/model/weights").read_text() == "trained"


@pytest.mark.slow
def test_with_a_longer_max_run_a_job_is_requeued_until_two_attempts_leave_its_checkpoints_alone(cluster, sortie):
    steps = "(folder / 'step').write_text(str(attempt))\nif attempt < 2: time.sleep(3600)"

    saver, *idle = run_to_their_ends(cluster, sortie, [steps, "time.sleep(3600)", FINISHES_IN_ITS_GRACE], max_run="1h")

    assert (saver["state"], saver["attempts"]) == ("succeeded", 3)
    for run in idle:
        assert (run["state"], run["attempts"]) == ("stopped", 2)
        assert "two attempts in a row" in run["reason"]
    sortie("fetch", idle[-1]["id"], "out", check=True)
    assert (sortie.project / "out/model/weights").read_text() == "trained"
