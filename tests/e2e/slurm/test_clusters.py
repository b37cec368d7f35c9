"""A run knows where it lives. `annex` can be asked from `bed`, and `island` cannot."""

import json
import os

import pytest

HELD = {"sbatch": {"hold": True}}
WAITS = "print('ready', os.environ['SLURM_CLUSTER_NAME']); time.sleep(3600)"


def recorded_events(sortie):
    [log] = sortie.home.glob("runs/*/events.jsonl")
    return [json.loads(line)["event"] for line in log.read_text().splitlines()]


def test_from_a_cluster_that_cannot_ask_a_run_is_unknown_and_stays_as_it_is(cluster, sortie):
    job = cluster.start(WAITS)
    cluster.wait_for_log("ready")
    cluster.move_to("island")

    [run] = sortie.json("list")
    assert run["state"] == "unknown"
    assert "on the cluster bed" in run["reason"]
    assert sortie("clean", "last").status == 2
    assert sortie.json("clean", "--all")["runs"] == []
    assert "ended" not in recorded_events(sortie)

    cluster.move_to("bed")
    assert cluster.status()["state"] == "running"
    assert sortie.json("stop", "last")["state"] == "stopped"
    cluster.wait_for_state(job, "FAILED")


def forget_the_cluster(sortie):
    """Makes the run's record like one of format 1's first release, and returns its folder."""
    [log] = sortie.home.glob("runs/*/events.jsonl")
    events = [json.loads(line) for line in log.read_text().splitlines()]
    [handle] = [each["data"] for each in events if each["event"] == "submitted"]
    for name in ("cluster", "sent_from", "user"):
        del handle[name]
    log.write_text("".join(json.dumps(each) + "\n" for each in events))
    return log.parent


def test_a_run_that_names_no_cluster_is_not_ended_from_another(cluster, sortie):
    cluster.start(WAITS)
    cluster.wait_for_log("ready")
    forget_the_cluster(sortie)
    cluster.move_to("island")

    assert [run["state"] for run in sortie.json("list")] == ["unknown"]
    assert sortie.json("clean", "--all")["runs"] == []
    assert "ended" not in recorded_events(sortie)

    cluster.move_to("bed")
    assert cluster.status()["state"] == "running"
    assert sortie.json("stop", "last")["state"] == "stopped"


def test_a_run_that_names_no_cluster_and_whose_job_has_vanished_is_closed_by_stop(cluster, sortie):
    job = cluster.start("", HELD)
    progress = forget_the_cluster(sortie) / "progress"
    cluster.run("scancel", job)
    progress.write_text("1 1")
    os.utime(progress, (1, 1))

    with cluster.forgetting(), cluster.bed.wrapping("sacct", "exit 1"):
        assert "`sortie stop` closes the run" in cluster.status()["reason"]
        assert sortie.json("stop", "last")["state"] == "stopped"
        sortie("clean", "last", check=True)
    assert sortie.json("list") == []


def test_a_stop_from_a_cluster_that_cannot_ask_fails(cluster, sortie):
    job = cluster.start("", HELD)
    cluster.move_to("island")

    assert sortie("stop", "last", "--detach").status == 3

    cluster.move_to("bed")
    assert (cluster.status()["state"], cluster.bed.jobs()[job]) == ("queued", "PENDING")


def test_from_a_cluster_that_can_ask_a_run_is_seen_and_stopped(cluster, sortie):
    job = cluster.start(WAITS)
    cluster.wait_for_log("ready")
    cluster.move_to("annex")

    assert cluster.status()["state"] == "running"
    assert sortie.json("stop", "last", "--kill")["state"] == "stopped"

    cluster.move_to("bed")
    cluster.wait_for_state(job, "CANCELLED", "FAILED")


def test_a_run_whose_folder_cannot_be_seen_is_neither_judged_nor_cleaned(cluster, sortie):
    scratch = sortie.project / "scratch"
    job = cluster.start("sys.exit(7)", {"workdir": scratch})
    cluster.wait_for_state(job, "FAILED")

    def from_annex(*args):
        cluster.move_to("annex")
        hidden = scratch.rename(scratch.with_name("hidden"))
        reply = sortie(*args, "--json")
        hidden.rename(scratch)
        cluster.move_to("bed")
        return reply

    assert from_annex("status", "last").json["state"] == "unknown"
    assert cluster.status()["exit_code"] == 7
    for command in (["clean", "last"], ["fetch", "last", "out"], ["logs", "last"]):
        assert "slurm.elsewhere" in from_annex(*command).out
    assert cluster.status()["state"] == "failed"


@pytest.mark.parametrize(
    ("options", "env"),
    [({"clusters": "annex"}, {}), ({}, {"SLURM_CLUSTERS": "annex"}), ({"clusters": "bed,annex", "nodelist": "a1"}, {})],
    ids=["key", "variable", "list"],
)
def test_a_job_goes_to_the_cluster_that_it_names_and_is_followed_there(cluster, sortie, options, env):
    job = cluster.start(WAITS, {"sbatch": options}, env=env)
    cluster.wait_for_log("ready annex")

    assert (cluster.status()["state"], cluster.status()["details"]["cluster"]) == ("running", "annex")
    assert sortie.json("stop", "last")["reason"] == "stopped on request"
    cluster.move_to("annex")
    cluster.wait_for_state(job, "FAILED")


def test_a_job_for_another_cluster_whose_reply_is_lost_is_found_there(cluster, sortie):
    before = cluster.bed.jobs("annex").keys()
    lost = '"$real" "$@" >/dev/null; echo "sbatch: error: Socket timed out on send/recv operation" >&2; exit 1'

    with cluster.bed.wrapping("sbatch", lost):
        job = cluster.start("", {"sbatch": {"clusters": "annex", "hold": True}})

    assert (cluster.bed.jobs("annex").keys() - before, cluster.status()["state"]) == ({job}, "queued")


def test_a_cluster_that_does_not_exist_is_a_refusal(cluster, sortie):
    [finding] = sortie.json("run", cluster.job("", {"sbatch": {"clusters": "absent"}}), status=2)["findings"]

    assert (finding["key"], sortie.json("list")) == ("slurm.sbatch", [])


def test_an_array_is_adopted_by_its_tasks_and_never_as_its_last_one(cluster, sortie):
    script = "--wrap=echo task $SLURM_ARRAY_TASK_ID; exit $((SLURM_ARRAY_TASK_ID == 0))"
    array = cluster.run("sbatch", "--parsable", "--hold", "--array=0-3", "--job-name=their array", script)

    for name in (array, "their array"):
        [finding] = sortie.json("status", name, "--on", "slurm", status=2)["findings"]
        assert f"ID_TASK, such as {array}_0" in finding["hint"]
    assert sortie.json("status", f"{array}_0", "--on", "slurm")["state"] == "queued"
    sortie("stop", f"{array}_1", "--on", "slurm", "--detach")
    cluster.run("scontrol", "release", f"{array}_0,{array}_2,{array}_3")

    assert sortie.json("wait", f"{array}_0", "--on", "slurm", status=1)["exit_code"] == 1
    assert sortie.json("wait", f"{array}_3", "--on", "slurm")["state"] == "succeeded"
    assert [sortie("logs", f"{array}_{task}", "--on", "slurm").out for task in (0, 3)] == ["task 0\n", "task 3\n"]
    assert sortie("status", array, "--on", "slurm").status == 2
