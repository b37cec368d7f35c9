"""From submission to the end, on real Slurm. tests/e2e/behaviour has what all back ends share."""

import json
import re

import pytest
from support.engines import environment

COUNTS_ATTEMPTS = """
count = pathlib.Path(os.environ['SM_CHECKPOINT_DIR'], 'count')
attempt = int(count.read_text()) + 1 if count.exists() else 1
def save(*_):
    count.write_text(str(attempt))
    sys.exit(5)
signal.signal(signal.SIGTERM, save)
print('training', attempt)
if attempt == 1: time.sleep(3600)
"""


def test_the_callers_own_slurm_settings_do_not_reach_the_job(cluster, sortie):
    planted = {"SLURM_CPU_BIND": "quiet,mask_cpu:0x80", "SLURM_CPUS_PER_TASK": "77", "SLURM_MEM_PER_CPU": "777777"}
    others = {"SBATCH_JOB_NAME": "other", "SBATCH_EXPORT": "NONE", "SQUEUE_PARTITION": "other", "MINE": "kept"}
    job = cluster.job("print(json.dumps(dict(os.environ)))", {"gpus_per_node": 2}, job_name='it\'s #1 "ours"')

    seen = json.loads(sortie("run", job, env=planted | others, check=True).out)

    assert not planted.items() & seen.items()
    assert (seen["SLURM_CONF"], seen["MINE"]) == (sortie.env["SLURM_CONF"], "kept")
    assert (seen["SLURM_JOB_NAME"], seen["CUDA_VISIBLE_DEVICES"]) == ('it\'s #1 "ours"', "0,1")


def test_the_users_own_values_win_over_the_efa_settings(cluster, sortie):
    names = ["FI_PROVIDER", "FI_EFA_FORK_SAFE", "NCCL_SOCKET_IFNAME", "NCCL_PROTO"]
    keys = {"instance_type": "ml.p5.48xlarge", "instance_count": 2, "setup": "export FI_EFA_FORK_SAFE=mine"}

    sortie("run", cluster.job(f"print(*map(os.getenv, {names}))", **keys), check=True)

    assert cluster.log().count("efa mine ^lo,docker0,veth_def_agent None") == 2


def test_a_script_that_is_sent_twice_runs_once_and_the_run_follows_the_winner(cluster, sortie, tmp_path):
    scratch = tmp_path / '100%j "of" it\'s #1 $x'
    first = cluster.start("print('started')", {"workdir": scratch, "sbatch": {"hold": True}})
    assert "JobHeldUser" in cluster.status()["reason"]

    second = cluster.bed.run("sbatch", "--parsable", next(scratch.glob("*/launch/job.sh"))).stdout.strip()
    cluster.bed.run("scontrol", "release", second)
    cluster.wait_for_state(second, "COMPLETED", "FAILED")
    cluster.bed.run("scontrol", "release", first)
    cluster.wait_for_state(first, "COMPLETED", "FAILED")

    run = sortie.json("wait", "last")
    assert (run["state"], run["details"]["job_id"], cluster.log()) == ("succeeded", second, "started\n")


def test_a_folder_with_a_backslash_gets_its_logs(cluster, sortie, tmp_path):
    assert sortie("run", cluster.job("print('here')", {"workdir": tmp_path / "a\\b %j"}), check=True).out == "here\n"


def test_without_accounting_the_end_is_known_after_slurm_has_forgotten_the_job(cluster, sortie):
    cluster.move_to("island")
    job = cluster.start("sys.exit(7) if os.environ['SLURM_NODEID'] == '1' else time.sleep(3600)", instance_count=2)
    cluster.wait_for_state(job, "FAILED")
    assert "ExitCode=7:0" in cluster.run("scontrol", "show", "job", job)

    with cluster.forgetting():
        reply = sortie("wait", "last", "--json")

    assert (reply.status, reply.json["state"], reply.json["exit_code"]) == (1, "failed", 7)
    assert "accounting" not in reply.err


def test_accounting_tells_of_a_job_that_was_cancelled_before_it_started(cluster):
    job = cluster.start("", {"sbatch": {"hold": True}})
    cluster.bed.run("scancel", job)
    cluster.bed.wait_until(lambda: "CANCELLED" in cluster.bed.run("sacct", "--jobs", job).stdout, "the job's record")

    with cluster.forgetting():
        status = cluster.status()

    assert (status["state"], status["reason"]) == ("stopped", "it was cancelled in Slurm")


def test_waiting_goes_on_through_a_requeue_and_the_log_keeps_both_attempts(cluster, sortie):
    job = cluster.start(COUNTS_ATTEMPTS)
    cluster.wait_for_log("training 1")
    waiting = sortie.start("wait", "last")

    cluster.bed.run("scontrol", "requeue", job)
    cluster.restart_at_once(job)

    assert waiting.wait(300) == 0
    assert re.findall(r"training \d", cluster.log()) == ["training 1", "training 2"]


def test_a_preempted_job_saves_and_goes_on_later(cluster, sortie):
    job = cluster.start(COUNTS_ATTEMPTS, {"partition": "spare", "exclusive": True})
    cluster.wait_for_log("training 1")

    cluster.bed.run("sbatch", "--nodes=2", "--exclusive", "--wrap=true")
    cluster.restart_at_once(job)

    assert sortie.json("wait", "last")["state"] == "succeeded"
    assert re.findall(r"training \d", cluster.log()) == ["training 1", "training 2"]


def test_max_run_counts_the_earlier_attempts(cluster, sortie):
    job = cluster.start("time.sleep(3600)", {"sbatch": {"hold": True}}, max_run="1h")
    (sortie.home / "runs" / cluster.status()["id"] / "progress").write_text("1700000000 3599\n")

    cluster.bed.run("scontrol", "release", job)

    assert sortie.json("wait", "last", status=1)["reason"] == "it reached max_run"


def test_a_job_that_is_cancelled_in_slurm_is_stopped_even_if_its_script_exits_0(cluster, sortie):
    job = cluster.start("signal.signal(signal.SIGTERM, lambda *_: sys.exit(0)); print('ready'); time.sleep(3600)")
    cluster.wait_for_log("ready")

    cluster.bed.run("scancel", job)

    run = sortie.json("wait", "last", status=1)
    assert (run["state"], run["reason"]) == ("stopped", "it was cancelled in Slurm")


def test_a_script_that_ignores_sigterm_is_killed_after_stop_grace_or_on_request(cluster, sortie):
    for grace, flags in [(1, []), ("1h", ["--kill"])]:
        cluster.start(
            "signal.signal(signal.SIGTERM, signal.SIG_IGN); print('ready'); time.sleep(3600)", stop_grace=grace
        )
        cluster.wait_for_log("ready")

        assert sortie.json("stop", "last", *flags)["state"] == "stopped"


def test_stop_asks_with_the_file_and_the_signal_that_released_batch_scripts_watch(cluster, sortie, tmp_path):
    job = cluster.start("", setup=["echo ready", "sleep 3600"], stop_grace="1h")
    cluster.wait_for_log("ready")

    with cluster.bed.wrapping("scancel", f'echo "$*" >>{tmp_path}/calls; exec "$real" "$@"'):
        run = sortie.json("stop", "last")

    assert run["reason"] == "stopped on request"
    assert f"--quiet --batch --signal=URG {job}" in (tmp_path / "calls").read_text().splitlines()
    assert (sortie.home / "runs" / run["id"] / "stop").read_text() == "graceful\n"


def test_max_run_ends_a_setup_that_hangs(cluster, sortie):
    job = cluster.job("", setup="sleep 3600", max_run=1, stop_grace="10m")

    assert sortie.json("run", job, status=1)["reason"] == "it reached max_run"


def test_slurm_has_the_code_of_the_node_that_failed_and_not_of_one_that_obeyed(cluster, sortie):
    sortie.add_to_path(environment("torch") / "bin")
    script = "sys.exit(7) if os.environ['RANK'] == '1' else time.sleep(3600)"
    job = cluster.start(script, distribution="torchrun", instance_count=2)

    cluster.wait_for_state(job, "FAILED")

    assert "ExitCode=7:0" in cluster.bed.run("scontrol", "show", "job", job).stdout
    assert "rank 1 exited with code 7" in cluster.status()["reason"]


def test_waiting_jobs_show_why_cost_one_squeue_and_can_be_stopped(cluster, sortie, tmp_path):
    held = cluster.start("", {"sbatch": {"hold": True}})
    dependent = cluster.start("", {"dependency": f"afterok:{held}"})

    with cluster.bed.wrapping("squeue", f'echo >>{tmp_path}/calls; exec "$real" "$@"'):
        listed = sortie.json("list")

    assert [run["state"] for run in listed] == ["queued", "queued"]
    assert (tmp_path / "calls").read_text() == "\n"
    first = next(run for run in listed if "JobHeldUser" in run["reason"])
    assert sortie.json("stop", first["id"])["state"] == "stopped"
    cluster.wait_for_state(dependent, "CANCELLED")
    assert cluster.status()["state"] == "stopped"


def test_a_failing_setup_is_reported_with_its_own_words(cluster, sortie):
    run = sortie.json("run", cluster.job("", setup="module_of_mine load cuda"), status=3)

    assert run["exit_code"] == 127
    assert "module_of_mine: command not found" in run["reason"]


def about_the_job(report):
    """The bed's shared folder is, truly, a disk of the login node."""
    return [each for each in report["findings"] if each["code"] != "slurm.folder-not-shared"]


def test_slurms_refusal_is_a_finding_online_and_leaves_nothing_when_run(cluster, sortie, tmp_path):
    before = cluster.bed.jobs().keys()
    job = cluster.job("", {"partition": "absent", "workdir": tmp_path / "scratch"})

    for command in (["check", "--online"], ["run"]):
        findings = about_the_job(sortie.json(*command, job, status=2))
        assert [(each["code"], each["key"]) for each in findings] == [("slurm.refused", "slurm.partition")]
    assert about_the_job(sortie.json("check", job, "slurm.partition=main", "--online")) == []

    assert cluster.bed.jobs().keys() <= before
    assert sortie.json("list") == [path for path in (tmp_path / "scratch").rglob("*") if path.is_file()] == []


def test_a_job_that_sortie_did_not_start_is_found_by_id_or_name(cluster, sortie):
    def send(*options):
        return cluster.bed.run("sbatch", "--parsable", *options).stdout.strip()

    failing = send("--output=theirs-%j.txt", "--wrap=echo their words; exit 9")
    held = send("--hold", "--job-name=their job", "--wrap=true")

    assert sortie.json("wait", failing, "--on", "slurm", status=1)["exit_code"] == 9
    assert sortie("logs", failing, "--on", "slurm").out == "their words\n"
    assert sortie.json("stop", "their job", "--on", "slurm")["state"] == "stopped"
    assert cluster.bed.jobs()[held] == "CANCELLED"
    assert sortie("status", "999999", "--on", "slurm").status == 2


def test_two_jobs_on_the_same_nodes_each_have_their_own_port(cluster, sortie):
    script = "print(os.environ['MASTER_ADDR'], os.environ['SM_HOSTS'], os.environ['MASTER_PORT'])"
    runs = [sortie.json("run", cluster.job(script, instance_count=2), "--detach") for _ in range(2)]

    seen = [{sortie("logs", run["id"], "--follow", "--node", node).out for node in (0, 1)} for run in runs]

    assert [len(lines) for lines in seen] == [1, 1]
    assert seen[0] != seen[1]
    assert seen[0].pop().startswith('n1 ["n1","n2"] ')


def test_an_mpi_job_has_several_ranks_in_each_nodes_one_task(cluster, sortie):
    sortie.add_to_path(environment("torch") / "bin")
    script = "from mpi4py import MPI; print('sum', MPI.COMM_WORLD.allreduce(MPI.COMM_WORLD.rank))"

    log = sortie("run", cluster.job(script, distribution="mpi", instance_count=2, processes_per_host=2), check=True).out

    assert log.count("sum 6") == 4


def test_a_cluster_without_pyxis_is_told_what_to_set(cluster, sortie):
    sortie("run", cluster.job("print('never')", image_uri="train:1"))

    assert "set slurm.container to docker or none" in cluster.status()["reason"]


@pytest.mark.parametrize("words", ["Unexpected missing socket error", "Insane message length"])
def test_a_broken_answer_of_the_controller_is_no_refusal(cluster, sortie, words):
    broken = f'"$real" "$@" >/dev/null; echo "sbatch: error: Batch job submission failed: {words}" >&2; exit 1'
    before = set(cluster.bed.jobs())

    with cluster.bed.wrapping("sbatch", broken):
        run = sortie.json("run", cluster.job("pass"))

    assert (run["state"], len(set(cluster.bed.jobs()) - before)) == ("succeeded", 1)


def test_the_log_of_a_job_that_the_controller_forgot_is_where_a_newer_accounting_says(cluster, sortie):
    log = sortie.write("their log", "their words\n")
    sacct = f'[[ $* == *StdOut* ]] && echo "{log}" || echo "888888|COMPLETED|0:0|100|200|1|n1|None|/gone"'

    with cluster.bed.wrapping("sacct", sacct):
        assert sortie("logs", "888888", "--on", "slurm").out == "their words\n"
