"""The batch script and the findings. No cluster is needed."""

import shlex
import subprocess

import pytest
from support.engines import ROOT, program

EVERYTHING = {
    "partition": "gpu",
    "account": "lab's $HOME",
    "time": "2-12:00",
    "gpus_per_node": "a100:8",
    "gres": "nvme:1",
    "exclusive": True,
    "dependency": "afterok:7",
    "auto_resume": True,
    "split_stderr": True,
    "workdir": '/scratch/100% "mine" `x`',
    "srun_args": ["--job-name=$(a) 'b'"],
    "sbatch": {"mail_type": "END", "contiguous": True, "hold": False},
}


@pytest.fixture
def plan(sortie):
    sortie.write("train.py", "")

    def make(slurm=None, status=0, **keys):
        job = sortie.job({"entry_point": "train.py", "backend": "slurm", "slurm": slurm or {}, **keys})
        return sortie.json("plan", job, status=status)

    return make


def directives(plan):
    return [line.removeprefix("#SBATCH ") for line in plan["script"].splitlines() if line.startswith("#SBATCH ")]


def shellcheck(*arguments, script=""):
    done = subprocess.run(
        [program("shellcheck", "shellcheck"), *arguments], input=script, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout


def test_settings_become_options_of_sbatch(plan):
    planned = plan(EVERYTHING, job_name="first", instance_count=3)

    assert set(directives(planned)) == {
        *("--job-name=first", "--nodes=3", "--ntasks-per-node=1", "--time=2-12:00:00", "--partition=gpu"),
        *('--account="lab\'s $HOME"', "--gres=gpu:a100:8,nvme:1", "--exclusive", "--mail-type=END", "--contiguous"),
        *("--dependency=afterok:7", "--kill-on-invalid-dep=yes", "--requeue", "--export=ALL", "--open-mode=append"),
        next(line for line in directives(planned) if line.startswith('--output="/scratch/100%% \\"mine')),
        next(line for line in directives(planned) if line.startswith('--chdir="/scratch/100% \\"mine\\" `x`/')),
    }
    assert "--auto-resume=1" in planned["script"]


@pytest.mark.parametrize("container", ["none", "pyxis", "docker", "apptainer"])
def test_the_script_passes_shellcheck(plan, container):
    settings = {**EVERYTHING, "container": container, "mounts": ["/fsx", "/a b:/c:ro"]}

    keys = {"setup": "module load x", "distribution": "mpi", "instance_type": "ml.p5.48xlarge", "instance_count": 2}

    shellcheck("-", script=plan(settings, image_uri="a/b:1", **keys)["script"])


def test_the_fixed_scripts_pass_shellcheck():
    shellcheck(*(ROOT / "src/engines/slurm/shell").glob("*.sh"))


@pytest.mark.parametrize(
    ("time", "max_run", "limit", "seconds", "then"),
    [
        (None, None, None, "none", "stop"),
        (None, "24h", "1-00:00:00", 86400, "stop"),
        (None, "10m", "00:15:00", 600, "stop"),
        ("default", "7d", None, 604800, "stop"),
        ("90", None, "01:30:00", "none", "requeue-if-saved"),
        ("1d", "7d", "1-00:00:00", 604800, "requeue"),
        ("12:00:00", "2h", "02:00:00", 7200, "stop"),
        ("6-00:00:00", None, "6-00:00:00", "none", "requeue-if-saved"),
    ],
)
def test_time_bounds_an_attempt_and_max_run_their_sum(plan, time, max_run, limit, seconds, then):
    planned = plan({"time": time}, max_run=max_run)

    assert [line for line in directives(planned) if line.startswith("--time")] == [f"--time={limit}"] * bool(limit)
    assert f"--max-run {seconds} --grace 120 --at-limit {then} " in planned["script"]


@pytest.mark.parametrize(("max_run", "then"), [(None, "requeue-if-saved"), ("7d", "requeue")])
def test_the_limit_that_max_cost_sets_is_no_wish_for_requeues(plan, max_run, then):
    planned = plan({"time": "1h"}, max_run=max_run, max_cost=10, price_per_hour=1)

    assert f"--max-run 35880 --grace 120 --at-limit {then} " in planned["script"]


def test_a_time_that_yaml_takes_for_a_number_keeps_its_text(sortie):
    sortie.write("train.py", "")
    sortie.write("job.yaml", "entry_point: train.py\nslurm:\n  time: 36:00:00\n  mem: 0\n")

    planned = sortie.json("plan", "job.yaml", "--on", "slurm")

    assert {"--time=1-12:00:00", "--mem=0"} <= set(directives(planned))


def test_several_aws_nodes_get_efa_settings_under_the_users_own(plan):
    def variables(**keys):
        return plan(**{"instance_type": "ml.p4d.24xlarge", "instance_count": 2, **keys})["node"]["env"]

    assert (variables()["FI_PROVIDER"], variables()["FI_EFA_USE_DEVICE_RDMA"]) == ("efa", "1")
    assert variables(environment={"NCCL_SOCKET_IFNAME": "ens5"})["NCCL_SOCKET_IFNAME"] == "ens5"
    assert "FI_PROVIDER" not in variables(instance_type="ml.g5.xlarge")
    assert variables(instance_count=1) == variables(instance_type=None) == {}


def test_a_plan_for_another_host_is_offline_and_marks_its_home_folder(sortie, plan):
    sortie.env["PATH"] = "/nonexistent"

    planned = plan(
        {"host": "me@login"}, inputs={"train": "/fsx/data"}, args=["${paths.inputs.train}", "${paths.model}"]
    )

    assert planned["node"]["args"][0] == "/fsx/data"
    assert planned["node"]["args"][1].startswith("/<home>/sortie-runs/")


@pytest.mark.parametrize(
    ("slurm", "keys", "severity", "code", "key"),
    [
        ({"sbatch": {"nodes": 2}}, {}, "error", "slurm.reserved-option", "slurm.sbatch.nodes"),
        ({"sbatch": {"-p": "x"}}, {}, "error", "slurm.bad-option", "slurm.sbatch.-p"),
        ({"qos": "a", "sbatch": {"qos": "b"}}, {}, "error", "slurm.bad-option", "slurm.sbatch.qos"),
        ({"partition": "a\necho b"}, {}, "error", "slurm.line-break", "slurm.partition"),
        ({"sbatch": {"ntasks-per-gpu": 1}}, {}, "error", "slurm.gpus-per-task", "slurm.sbatch.ntasks-per-gpu"),
        ({"sbatch": {"gpu-bind": "single:1"}}, {}, "error", "slurm.gpus-per-task", "slurm.sbatch.gpu-bind"),
        ({"apptainer_args": ["--nv"]}, {}, "warning", "slurm.no-container", "slurm.apptainer_args"),
        ({"time": "soon"}, {}, "error", "slurm.bad-time", "slurm.time"),
        ({"time": "2m"}, {}, "warning", "slurm.grace-too-long", "slurm.time"),
        ({"host": "-p 22 login"}, {}, "error", "slurm.bad-host", "slurm.host"),
        ({"container": "docker"}, {}, "error", "slurm.no-image", "image_uri"),
        ({"container": "none"}, {"image_uri": "a"}, "note", "slurm.image-unused", "image_uri"),
        ({"mounts": ["/fsx"]}, {}, "warning", "slurm.no-container", "slurm.mounts"),
        ({"mounts": ["/a", "/b,c"]}, {"image_uri": "a"}, "error", "slurm.bad-mount", "slurm.mounts[1]"),
        ({}, {"inputs": {"a": "s3://bucket/a"}}, "error", "slurm.not-a-path", "inputs.a"),
        ({}, {"inputs": {"a": "absent"}}, "error", "input.missing", "inputs.a"),
        ({}, {"inputs": {"a": "/absent"}}, "warning", "slurm.input-unseen", "inputs.a"),
        ({}, {"instance_type": "ml.g5.xlarge"}, "note", "slurm.no-gpus", "instance_type"),
    ],
)
def test_a_mistake_is_found_with_its_key(plan, slurm, keys, severity, code, key):
    findings = plan(slurm, status=2 if severity == "error" else 0, **keys)["findings"]

    assert [(each["severity"], each["code"], each["key"]) for each in findings] == [(severity, code, key)]


def test_a_machine_without_slurm_is_told_so_and_keeps_no_run(sortie, tmp_path):
    (tmp_path / "bin").mkdir()
    for name in ("bash", "mkdir", "tar", "gzip"):
        (tmp_path / "bin" / name).symlink_to(program(name, name))
    sortie.write("train.py", "")

    reply = sortie("run", sortie.job({"entry_point": "train.py"}), "--on", "slurm", env={"PATH": tmp_path / "bin"})

    assert reply.status == 3
    assert "sbatch: command not found" in reply.err
    assert "slurm.host" in reply.err
    assert sortie.json("list") == []


@pytest.mark.parametrize(
    ("image", "for_enroot"),
    [
        ("nvcr.io/nvidia/pytorch:24.01", "nvcr.io#nvidia/pytorch:24.01"),
        ("host:5000/train:1@sha256:abc", "host:5000#train:sha256:abc"),
        ("docker.io/pytorch/pytorch", "pytorch/pytorch"),
        *[(same, same) for same in ("ubuntu:24.04", "./a.sqsh", "/fsx/a.sqsh", "dockerd://a", "me@nvcr.io#a/b:1")],
    ],
)
def test_pyxis_gets_an_images_name_as_every_enroot_reads_it(plan, image, for_enroot):
    assert f"--container-image={for_enroot}" in shlex.split(plan(image_uri=image)["script"])


def test_secrets_and_fabric_settings_win_over_those_of_a_pyxis_image(plan):
    script = plan(image_uri="a", secrets=["TOKEN"], instance_type="ml.p5.48xlarge", instance_count=2)["script"]

    (option,) = [word for word in shlex.split(script) if word.startswith("--container-env=")]
    assert {"TOKEN", "FI_PROVIDER"} <= set(option.partition("=")[2].split(","))


@pytest.mark.parametrize(
    ("host", "region"),
    [
        ("dkr.ecr.us-west-2.amazonaws.com", "us-west-2"),
        ("dkr.ecr-fips.us-west-2.amazonaws.com", "us-west-2"),
        ("dkr.ecr.us-west-2.example.com", ""),
    ],
)
def test_a_docker_node_logs_in_to_ecr_and_to_no_look_alike(plan, host, region):
    image = f"123456789012.{host}/train:1"

    words = shlex.split(plan({"container": "docker"}, image_uri=image)["script"])

    assert words[words.index(image) + 1] == region


@pytest.mark.parametrize(
    ("slurm", "tasks"),
    [
        ({"gpus_per_node": "a100:4"}, 4),
        ({"gres": "nvme:9,gpu:v100:2"}, 2),
        ({"sbatch": {"gpus-per-node": "a100:2,v100:1"}}, 3),
        ({"sbatch": {"gpus": 8, "ntasks": 2}}, 4),
        ({"sbatch": {"gpus": 7}}, 4),
        ({"sbatch": {"gpus-per-socket": 2, "sockets-per-node": 2}}, 4),
        ({"sbatch": {"gpus-per-socket": "a100:3", "extra-node-info": "2:8"}}, 6),
        ({"gpus_per_node": 4, "sbatch": {"ntasks-per-node": 8}}, 8),
        ({"gpus_per_node": 4, "cpus_per_task": 2}, 1),
        ({"gpus_per_node": 4, "sbatch": {"cpus-per-gpu": 2}}, 1),
        ({"gpus_per_node": 4, "exclusive": True}, 1),
    ],
)
def test_a_job_that_names_no_cpus_asks_for_a_task_for_each_gpu(plan, slurm, tasks):
    counts = [line for line in directives(plan(slurm, instance_count=2)) if line.startswith("--ntasks")]

    assert counts == [f"--ntasks-per-node={tasks}"]


def test_gpus_for_each_of_several_tasks_are_refused_with_the_keys_for_a_node(plan):
    [finding] = plan({"sbatch": {"ntasks-per-node": 4, "gpus-per-task": 1, "cpus-per-task": 4}}, status=2)["findings"]

    assert finding["key"] == "slurm.sbatch.gpus-per-task"
    assert "slurm.gpus_per_node=4 and slurm.cpus_per_task=16" in finding["hint"]


@pytest.mark.parametrize(
    ("image", "source"),
    [
        ("nvcr.io/nvidia/pytorch:24.01", "docker://nvcr.io/nvidia/pytorch:24.01"),
        ("~/images/a.sif", "/<home>/images/a.sif"),
        ("a.sif", "/<home>/a.sif"),
        *[(same, same) for same in ("/fsx/folder", "oras://host/a:1", "docker-archive:/fsx/a.tar")],
    ],
)
def test_apptainer_gets_an_image_by_its_path_or_its_uri(plan, image, source):
    words = shlex.split(plan({"container": "apptainer", "host": "login"}, image_uri=image)["script"])

    assert words[words.index("pull") + 2] == source
