"""Many Sorties in one SORTIE_HOME at once."""

import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.training_jobs import job_file, submit

from faults import DEPTH

ROUNDS = 6 if DEPTH == "sample" else 40


def beside(chores, launches):
    """Repeats each chore for as long as the launches take, and returns what those return."""
    done = threading.Event()

    def repeat(chore):
        while not done.is_set():
            chore()

    with ThreadPoolExecutor(len(chores) + 3) as pool:
        repeating = [pool.submit(repeat, chore) for chore in chores]
        try:
            return [launch.result() for launch in [pool.submit(each) for each in launches]]
        finally:
            done.set()
            for chore in repeating:
                chore.result()


def chores_of(sortie):
    """In these tests every job succeeds, so any word of failure or damage is untrue."""

    def list_runs():
        reply = sortie("list", "--json", check=True)
        assert reply.err == ""
        assert [run for run in reply.json if run["state"] in ("failed", "stopped", "unknown")] == []

    def ask_after_the_last():
        reply = sortie("status", "last", "--json")
        assert reply.status == 0 or "no runs yet" in reply.err or "removed" in reply.out, reply

    def clean():
        assert sortie.json("clean", "--all")["findings"] == []

    return [list_runs, ask_after_the_last, clean, clean]


@pytest.mark.sampled
def test_local_runs_start_once_while_others_list_and_clean(sortie):
    sortie.write("src/note.sh", 'echo "$1" >>"$2"; echo 1 >"$SM_CHECKPOINT_DIR/step"')
    keys = {"source_dir": "src", "command": ["sh", "note.sh", "${job_name}", sortie.project / "starts"]}
    jobs = [sortie.job(keys), sortie.job(keys | {"sweep": {"grid": {"environment.SEED": ["1", "2"]}}}, "sweep.yaml")]
    names = [f"job{index}" for index in range(ROUNDS)]
    launches = [
        lambda index=index: sortie("run", jobs[index % 2], f"job_name={names[index]}", "--detach", check=True)
        for index in range(ROUNDS)
    ]

    beside(chores_of(sortie), launches)

    for run in sortie.json("list"):
        sortie("wait", run["id"], check=True)
    sortie("clean", "--all", check=True)
    expected = names[::2] + [f"{name}-{index}" for name in names[1::2] for index in (0, 1)]
    assert sorted((sortie.project / "starts").read_text().split()) == sorted(expected)
    assert [path.name for path in (sortie.home / "runs").iterdir()] == [".kept"]
    assert [file.read_text() for file in sortie.home.glob("runs/.kept/*/step")] == ["1\n"] * len(expected)


@pytest.mark.sampled
def test_sagemaker_jobs_are_sent_once_with_their_code_while_others_list_and_clean(sortie, aws):
    sortie.enter(aws)
    job = job_file(sortie)

    beside(chores_of(sortie), [lambda: sortie("run", job, "--detach", check=True)] * ROUNDS)

    assert len(aws.sagemaker.jobs) == aws.count("CreateTrainingJob") == ROUNDS
    listed = aws.client("s3").list_objects_v2(Bucket=aws.default_bucket)["Contents"]
    code = [each["ETag"] for each in listed if each["Key"].endswith("sourcedir.tar.gz")]
    assert code == code[:1] * ROUNDS


def test_a_sweep_that_is_half_cleaned_during_a_list_keeps_its_true_end(sortie, aws):
    sortie.enter(aws)
    _, later = [submit(sortie, sweep={"grid": {"hyperparameters.seed": [1, 2]}}) for _ in range(2)]

    def begin_to_clean(call):
        """`clean` sees the end first, and removes the jobs before their sweep."""
        shutil.rmtree(sortie.json("status", later)["runs"][0]["folder"])

    aws.before("*TrainingJob*", begin_to_clean)

    listed = sortie.json("list")

    assert not os.path.exists(sortie.home / "runs" / listed[1]["runs"][0]["id"])
    assert [run["state"] for run in listed] == ["succeeded", "succeeded"]


def test_a_sweep_is_cleaned_though_another_clean_takes_one_of_its_jobs_first(sortie):
    sortie("run", sortie.job({"command": ["true"], "sweep": {"grid": {"environment.SEED": ["1", "2"]}}}), check=True)
    first = sortie.home / "runs" / sortie.json("status", "last")["runs"][0]["id"]
    # Without an outcome `clean` reads the plan, and a pipe holds it there.
    (first / "outcome.json").unlink()
    (first / "plan.json").unlink()
    os.mkfifo(first / "plan.json")

    def take_the_job():
        with open(first / "plan.json", "w"):
            shutil.rmtree(first)

    threading.Thread(target=take_the_job, daemon=True).start()

    assert sortie.json("clean", "--all")["findings"] == []
    assert not first.exists()
    assert sortie.json("list") == []


def test_many_resumes_at_once_send_each_job_once(sortie, aws):
    sortie.enter(aws)
    aws.before("CreateTrainingJob", lambda call: aws.expire_keys())
    job = job_file(sortie, sweep={"grid": {"hyperparameters.seed": list(range(6))}})
    sortie.json("run", job, "--detach", status=3)
    aws.clear_faults()

    beside([], [lambda: sortie("resume", "last", "--detach", check=True)] * 3)

    assert len(aws.sagemaker.jobs) == aws.count("CreateTrainingJob") == 6


def test_clean_spares_code_that_a_launcher_may_be_reading(sortie):
    sortie.write("src/train.py", "")
    sortie("run", sortie.job({"source_dir": "src", "command": ["true"]}), check=True)
    sortie("rerun", "last", "--plan", check=True)
    [unpacked] = sortie.home.glob("cache/sources/*")

    sortie("clean", "--all", check=True)
    assert (unpacked / "train.py").exists()

    os.utime(unpacked, (0, 0))
    sortie("clean", "--all", check=True)
    assert list(sortie.home.glob("cache/sources/*")) == []
