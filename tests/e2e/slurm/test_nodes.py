"""The script gets what was allocated, and what works in a hand-written batch script works here."""

import json

import pytest
from support.engines import environment

SHARE = """
assert os.getenv('SLURM_NTASKS_PER_NODE', '1') == '1'
print(os.environ['SLURM_CPUS_ON_NODE'], os.environ['SM_NUM_GPUS'])
"""
MODULE = {"BASH_FUNC_module%%": '() { export LOADED="$2"; }'}


@pytest.mark.parametrize(
    ("settings", "cpus_and_gpus"),
    [
        ({"gpus_per_node": 4}, "4 4"),
        ({"gpus_per_node": 4, "partition": "generous"}, "12 4"),
        ({"gpus_per_node": 4, "sbatch": {"ntasks-per-node": 4, "cpus-per-task": 4}}, "16 4"),
        ({"sbatch": {"ntasks-per-node": 1, "gpus-per-task": 3}}, "3 3"),
        ({"gpus_per_node": 2, "sbatch": {"clusters": "annex"}}, "2 2"),
    ],
    ids=["a CPU for each GPU", "the site's default", "several tasks", "one task", "AMD"],
)
def test_the_script_has_the_cpus_and_gpus_of_its_node(cluster, sortie, settings, cpus_and_gpus):
    assert sortie("run", cluster.job(SHARE, settings), check=True).out == f"{cpus_and_gpus}\n"


def test_setup_has_the_callers_functions_and_finds_the_code_and_an_input_is_where_the_script_looks(cluster, sortie):
    sortie.write("elsewhere/a", "input")
    script = "print(os.environ['LOADED'], open('data/a').read())"
    keys = {"inputs": {"train": {"path": "elsewhere", "at": "data"}}}
    job = cluster.job(script, setup=["module load cuda", "test -f '${paths.code}/train.py'"], **keys)

    assert sortie("run", job, env=MODULE, check=True).out == "cuda input\n"


def test_a_job_that_a_rank_submits_does_not_take_that_ranks_place(cluster, sortie):
    place = {"RANK": "3", "WORLD_SIZE": "4", "SORTIE_HOSTS": "a,b", "SORTIE_MASTER_ADDR": "127.0.0.9"}
    job = cluster.job("print(os.getenv('RANK'), os.environ['MASTER_ADDR'])")

    assert sortie("run", job, env=place | {"SORTIE_DEFAULTS": "{}"}, check=True).out == "None n1\n"


def test_gloo_meets_on_nodes_whose_own_names_lead_to_loopback(cluster, sortie):
    sortie.add_to_path(environment("torch") / "bin")
    script = """
import socket, torch, torch.distributed as dist
dist.init_process_group('gloo')
dist.all_reduce(one := torch.ones(1))
print(socket.gethostbyname(socket.gethostname()), one.item(), flush=True)
dist.barrier()
os._exit(0)
"""

    log = sortie("run", cluster.job(script, distribution="torchrun", instance_count=2), check=True).out

    assert log.count("127.0.1.1 2.0") == 2


@pytest.mark.slow
def test_lightning_starts_its_own_ranks_on_each_node(cluster, sortie):
    script = """
import lightning, torch
class Model(lightning.LightningModule):
    def __init__(self): super().__init__(); self.layer = torch.nn.Linear(1, 1)
    def training_step(self, batch): return self.layer(batch).sum()
    def configure_optimizers(self): return torch.optim.SGD(self.parameters(), 0.1)
    def on_train_end(self): os.write(1, f'rank {self.global_rank} of {self.trainer.world_size}\\n'.encode())
options = dict(logger=False, enable_checkpointing=False, enable_progress_bar=False)
trainer = lightning.Trainer(accelerator='cpu', devices=2, num_nodes=2, max_epochs=1, **options)
trainer.fit(Model(), torch.utils.data.DataLoader(torch.ones(8, 1)))
"""
    job = cluster.job(script, {"mem": "4G"}, python=environment("frameworks") / "bin/python", instance_count=2)

    log = sortie("run", job, check=True).out

    assert all(f"rank {rank} of 4" in log for rank in range(4))


def test_a_script_that_outgrows_its_memory_fails(cluster, sortie):
    run = sortie.json("run", cluster.job("b'x' * 400_000_000", {"mem": "150M"}, max_restarts=1), status=1)

    assert (run["state"], run["exit_code"]) == ("failed", 137)
    assert (run["diagnosis"]["cause"], run["diagnosis"]["rank"], run.get("restarts")) == ("host-memory", 0, None)


@pytest.fixture
def old_python(sortie):
    """Today's Python, which tells its programs that it is 3.6."""
    sortie.write("old/sitecustomize.py", "import sys; sys.version_info = (3, 6, 15); sys.version = '3.6.15 (old)'")
    python = sortie.write("old/python", '#!/bin/sh\nPYTHONPATH=${0%/*} exec python3 "$@"\n')
    python.chmod(0o755)
    return python


def test_an_old_python_is_named_before_and_after_a_run(cluster, sortie, old_python):
    job = cluster.job("", python=old_python)

    assert "Python 3.6.15 on the login node" in json.dumps(sortie.json("check", job, "--online"))
    assert "Python 3.6.15 on the node n" in json.dumps(sortie.json("doctor", job, "--online", status=2))
    reason = sortie("run", job, "--json").json["reason"]
    assert all(words in reason for words in ("3.6.15", "3.8", "`python`", "`setup`"))


@pytest.mark.parametrize(
    ("settings", "keys", "found"),
    [
        ({"workdir": "/etc/runs"}, {}, ("error", "slurm.folder-unwritable", "slurm.workdir")),
        ({"checkpoints": "/etc/passwd/a"}, {}, ("error", "slurm.folder-unwritable", "slurm.checkpoints")),
        ({"workdir": "/run/lock/runs"}, {}, ("warning", "slurm.folder-not-shared", "slurm.workdir")),
        ({}, {"python": "python-absent"}, ("warning", "slurm.python", "python")),
        ({}, {"image_uri": "a:1"}, ("warning", "slurm.no-runtime", "slurm.container")),
        ({"container": "apptainer"}, {"image_uri": "a:1"}, ("warning", "slurm.no-runtime", "slurm.container")),
        ({}, {"image_uri": "/absent.sif"}, ("warning", "slurm.image-unseen", "image_uri")),
    ],
)
def test_check_online_names_what_the_login_node_shows_and_submits_nothing(cluster, sortie, settings, keys, found):
    before = cluster.bed.jobs().keys()

    findings = sortie("check", cluster.job("", settings, **keys), "--online", "--json").json["findings"]

    assert found in [(each["severity"], each["code"], each["key"]) for each in findings]
    assert cluster.bed.jobs().keys() <= before


def test_doctor_asks_a_node_whether_it_shares_the_folder(cluster, sortie):
    def examine(**settings):
        report = sortie("doctor", cluster.job("", settings), "--online", "--json").json
        states = {each["name"]: each["state"] for each in report["checks"]}
        return states["slurm.node"], [(each["severity"], each["code"]) for each in report["findings"]]

    assert examine(host=cluster.bed.ssh_host) == ("ok", [])
    assert examine(workdir="/run/lock/runs") == ("failed", [("error", "slurm.folder-not-shared")])
    assert list(cluster.bed.remote_home.rglob(".sortie-probe*")) == []
