"""Sortie is a light guest on a login node, and nothing in the user's dotfiles disturbs it."""

import pytest
from support.waiting import wait_until

SAVES = "pathlib.Path(os.environ['SM_MODEL_DIR'], 'weights').write_text(os.getenv('LOADED', 'none'))"
UNRULY_PROFILE = """
. ~/.profile
read -r answer
set -o noclobber -o errexit -o nounset -o noglob -x
shopt -s expand_aliases
alias sbatch=false tar=false
trap 'echo at exit' EXIT
cd() { builtin cd "$@" && ls; }
mkdir() { echo making; command mkdir "$@"; }
module() { export LOADED="$2 $(umask)"; }
echo "frob: command not found" >&2
(sleep 0.2; echo late) &
umask 027
IFS=:
cd /
exec sh
"""


@pytest.mark.parametrize(
    ("dotfiles", "setup", "loaded"),
    [
        ({"bash_logout": "echo Goodbye", "bashrc": "echo Hello >&2; trap 'echo Bye' EXIT"}, [], "none"),
        ({"bash_profile": UNRULY_PROFILE}, ["module load cuda"], "cuda 0027"),
    ],
    ids=["logout", "profile"],
)
def test_of_the_dotfiles_only_variables_and_functions_count(cluster, sortie, dotfiles, setup, loaded):
    with cluster.dotfiles(**dotfiles):
        reply = sortie("run", cluster.job(SAVES, {"host": cluster.bed.ssh_host}, setup=setup), check=True)
        sortie("fetch", "last", "out", check=True)

    assert (sortie.project / "out/model/weights").read_text() == loaded
    assert not any(noise in reply.err for noise in ("Hello", "frob"))


def test_a_sweep_is_sent_with_one_login_and_each_look_at_it_takes_few_calls(cluster, sortie):
    sweep = {"grid": {"hyperparameters.n": list(range(12))}}
    job = cluster.job("", {"host": cluster.bed.ssh_host, "sbatch": {"hold": True}}, sweep=sweep)
    logins = cluster.bed.logins()

    run = sortie.json("run", job, "--detach")

    assert cluster.bed.logins() == logins + 1
    for index, member in enumerate(run["runs"]):
        (cluster.bed.remote_home / "sortie-runs" / member["id"] / "logs/node-0.log").write_text(f"said {index}.\n")
    with cluster.recording("ssh") as ssh_calls, cluster.recording("squeue") as squeue_calls:
        lines = sortie("logs", "last", check=True).out.splitlines()
        assert [line.rpartition("said ")[2] for line in lines] == [f"{index}." for index in range(12)]
        assert len(ssh_calls()) <= 6
        sortie("status", "last", check=True)
        assert squeue_calls()
        assert all(f"--user={cluster.bed.user.id}" in call for call in squeue_calls())


def test_a_background_launcher_inherits_the_connection_and_closes_it(cluster, sortie):
    sweep = {"grid": {"slurm.mem": ["1G", "2G"]}, "max_parallel": 1}  # No array can hold both.
    logins, log = cluster.bed.logins(), cluster.bed.folder / "sshd.log"
    logouts = log.read_text().count("Disconnected from user")

    run = sortie.json("run", cluster.job("", {"host": cluster.bed.ssh_host}, sweep=sweep), "--detach")

    wait_until(lambda: log.read_text().count("Disconnected from user") > logouts, "the connection to close")
    assert (cluster.bed.remote_home / "sortie-runs" / run["runs"][1]["id"] / "sent-as").is_symlink()
    assert cluster.bed.logins() == logins + 1


def test_long_logs_of_a_sweep_come_whole_and_in_order_and_their_ends_alone(cluster, sortie):
    job = cluster.job("", {"sbatch": {"hold": True}}, sweep={"grid": {"hyperparameters.n": [0, 1, 2]}})
    texts = [[f"{name}{line}{'.' * 999}" for line in range(size)] for name, size in [("a", 2), ("b", 5000), ("c", 3)]]
    for member, lines in zip(sortie.json("run", job, "--detach")["runs"], texts, strict=True):
        (sortie.home / "runs" / member["id"] / "logs/node-0.log").write_text("\n".join(lines) + "\n")

    def log(*flags):
        return [line.split()[-1] for line in sortie("logs", "last", *flags, check=True).out.splitlines()]

    assert log() == [line for lines in texts for line in lines]
    assert log("--tail", "2") == [line for lines in texts for line in lines[-2:]]
