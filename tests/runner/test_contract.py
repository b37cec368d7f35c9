"""What the script finds: variables, files and arguments."""

import ast
import json
import random
import subprocess

import pytest
from beds.namespace import ADDRESS
from support.engines import ROOT, require

SHOW = "print(json.dumps({'env': dict(os.environ), 'argv': sys.argv[1:], 'cwd': os.getcwd()}))"


def seen_by_script(job, **options):
    job.script(SHOW)
    return job.run(**options).printed[0]


def as_on_sagemaker(job, host, **resources):
    """Only resourceconfig.json says where the node is."""
    config = job.folder / "input/config"
    config.mkdir(parents=True, exist_ok=True)
    (config / "resourceconfig.json").write_text(json.dumps({"current_host": host, **resources}))
    job.spec["folders"]["input"] = str(config.parent)
    job.env.update(SORTIE_HOSTS=None, SORTIE_NODE_RANK=None, SORTIE_NETWORK_INTERFACE=None)
    return config


def test_the_variables_are_the_toolkits(job):
    job.spec.update(
        region="us-west-2",
        module_dir="s3://b/sourcedir.tar.gz",
        hyperparameters={
            "lr": 1e-5,
            "batch-size": 8,
            "amp": True,
            "note": "é",
            "none": None,
            "opt": {"b": 1, "a": "é"},
        },
        framework_parameters={"sagemaker_x": 1},
        channels={"train-a": {"path": "/data/a", "config": {"TrainingInputMode": "File"}}, "b": {"path": "/data/b"}},
        args=["--lr", "1e-05"],
    )

    seen = seen_by_script(job, rank=1, of=2)

    node = job.folder / "algo-2"
    expected = {
        "SM_MODEL_DIR": f"{job.folder}/model",
        "SM_CHECKPOINT_DIR": f"{job.folder}/checkpoints",
        "SM_OUTPUT_DATA_DIR": f"{job.folder}/data",
        "SM_OUTPUT_DIR": f"{node}/output",
        "SM_OUTPUT_INTERMEDIATE_DIR": f"{node}/output/intermediate",
        "SM_INPUT_CONFIG_DIR": f"{node}/input/config",
        "SM_CHANNELS": '["b","train-a"]',
        "SM_CHANNEL_TRAIN-A": "/data/a",
        "SM_CHANNEL_TRAIN_A": "/data/a",
        "SM_HPS": '{"amp":true,"batch-size":8,"lr":1e-05,"none":null,"note":"\\u00e9","opt":{"a":"\\u00e9","b":1}}',
        "SM_HP_AMP": "true",
        "SM_HP_BATCH-SIZE": "8",
        "SM_HP_BATCH_SIZE": "8",
        "SM_HP_NOTE": "é",
        "SM_HP_NONE": "",
        "SM_USER_ARGS": '["--lr","1e-05"]',
        "SM_FRAMEWORK_PARAMS": '{"sagemaker_x":1}',
        "SM_HOSTS": '["algo-1","algo-2"]',
        "SM_CURRENT_HOST": "algo-2",
        "SM_CURRENT_HOST_RANK": "1",
        "SM_HOST_COUNT": "2",
        "SM_CURRENT_INSTANCE_TYPE": "local",
        "SM_INSTANCE_GROUPS": '["homogeneousCluster"]',
        "SM_DISTRIBUTION_INSTANCE_GROUPS": "[]",
        "SM_IS_HETERO": "false",
        "SM_NUM_GPUS": "0",
        "SM_USER_ENTRY_POINT": "train.py",
        "SM_MODULE_NAME": "train",
        "SM_MODULE_DIR": "s3://b/sourcedir.tar.gz",
        "SM_LOG_LEVEL": "20",
        "SAGEMAKER_JOB_NAME": "trial",
        "SAGEMAKER_REGION": "us-west-2",
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(job.port),
        "NCCL_SOCKET_IFNAME": "lo",
        "PYTHONPATH": f"{job.folder}/algo-2/scratch/sortie-imports:{job.folder}/code",
        "RANK": None,
        "NCCL_IB_DISABLE": None,
        "SORTIE_CLUSTER_KEY": None,
    }
    assert {name: seen["env"].get(name) for name in expected} == expected
    assert seen["cwd"] == f"{job.folder}/code"
    assert json.loads(seen["env"]["SM_TRAINING_ENV"])["is_master"] is False
    config = {path.stem: json.loads(path.read_text()) for path in (node / "input/config").iterdir()}
    assert config["hyperparameters"]["amp"] == "true"
    assert config["inputdataconfig"]["train-a"] == {"TrainingInputMode": "File"}
    assert config["resourceconfig"] == json.loads(seen["env"]["SM_RESOURCE_CONFIG"])


def test_the_jobs_variables_win_and_an_outer_jobs_do_not_leak_in(job):
    job.spec["environment"] = {"NCCL_DEBUG": "INFO", "WHO": ["node ", {"node": "rank"}, "/", {"node": "count"}]}

    env = seen_by_script(job, rank=2, of=3, env={"SM_CHANNEL_OUTER": "/outer", "NCCL_DEBUG": "TRACE"})["env"]

    assert (env["NCCL_DEBUG"], env["WHO"], env.get("SM_CHANNEL_OUTER")) == ("INFO", "node 2/3", None)


def test_hosts_may_be_listed_as_slurm_lists_them(job):
    job.env["SORTIE_HOSTS"] = "algo-1,gpu[09-10,12],rack[1-2]-n[7]"

    hosts = json.loads(seen_by_script(job)["env"]["SM_HOSTS"])

    assert hosts == ["algo-1", "gpu09", "gpu10", "gpu12", "rack1-n7", "rack2-n7"]


@pytest.mark.parametrize(("host", "rank"), [("algo-2", "1"), ("algo-10", "9")])
def test_hosts_are_ranked_in_natural_order(job, host, rank):
    hosts = [f"algo-{number}" for number in range(1, 13)]
    as_on_sagemaker(job, host, hosts=sorted(hosts))

    env = seen_by_script(job)["env"]

    assert (env["SM_CURRENT_HOST_RANK"], json.loads(env["SM_HOSTS"])) == (rank, hosts)


def test_the_services_files_are_left_alone(job):
    config = as_on_sagemaker(job, "algo-1", hosts=["algo-1"], network_interface_name="eth1")
    (config / "hyperparameters.json").write_text('{"theirs": "1"}')

    env = seen_by_script(job)["env"]

    assert (config / "hyperparameters.json").read_text() == '{"theirs": "1"}'
    assert (env["NCCL_SOCKET_IFNAME"], env["NCCL_IB_DISABLE"]) == ("eth1", "1")


def test_a_host_outside_the_distributions_groups_runs_the_plain_script(job):
    groups = [
        {"instance_group_name": "data", "instance_type": "ml.c5.xlarge", "hosts": ["algo-1"]},
        {"instance_group_name": "train", "instance_type": "ml.p4d.24xlarge", "hosts": ["algo-3", "algo-2"]},
    ]
    as_on_sagemaker(
        job, "algo-1", hosts=["algo-1", "algo-2", "algo-3"], instance_groups=groups, current_group_name="data"
    )
    job.spec["distribution"] = {"kind": "torchrun", "instance_groups": ["train"]}

    env = seen_by_script(job)["env"]

    training = json.loads(env["SM_TRAINING_ENV"])
    assert (training["master_hostname"], training["distribution_hosts"]) == ("algo-2", ["algo-2", "algo-3"])
    assert (env["SM_IS_HETERO"], env["SM_CURRENT_INSTANCE_GROUP_HOSTS"], env.get("RANK")) == (
        "true",
        '["algo-1"]',
        None,
    )


@pytest.mark.parametrize(("visible", "count"), [(None, "3"), ("2,0", "2"), ("", "0"), ("-1", "0")])
def test_only_visible_gpus_count(job, visible, count):
    job.tool("nvidia-smi", "printf 'GPU 0: A\\n  MIG 1g\\nGPU 1: A\\nGPU 2: A\\n'")
    job.tool("neuron-ls", """echo '[{"nc_count": 2}, {"nc_count": 2}]'""")

    env = seen_by_script(job, env={"SORTIE_NUM_GPUS": None, "CUDA_VISIBLE_DEVICES": visible})["env"]

    assert (env["SM_NUM_GPUS"], env["SM_NUM_NEURONS"]) == (count, "4")


@pytest.mark.parametrize(
    ("variables", "count"),
    [
        ({"ROCR_VISIBLE_DEVICES": "0,1", "SLURM_GPUS_ON_NODE": "2"}, "2"),
        ({"ROCR_VISIBLE_DEVICES": "0,1", "HIP_VISIBLE_DEVICES": "1"}, "1"),
        ({"SLURM_GPUS_ON_NODE": "4"}, "4"),
    ],
)
def test_amd_gpus_count(job, variables, count):
    assert seen_by_script(job, env={"SORTIE_NUM_GPUS": None, **variables})["env"]["SM_NUM_GPUS"] == count


@pytest.mark.parametrize(("own", "threads"), [(None, "1"), ("3", "3")])
def test_a_node_that_shares_the_machine_gets_a_cpu_at_least(job, own, threads):
    env = seen_by_script(job, env={"SORTIE_CPU_SHARERS": "9999", "OMP_NUM_THREADS": own})["env"]

    assert (env["SM_NUM_CPUS"], env["OMP_NUM_THREADS"]) == ("1", threads)


def test_only_the_cpus_that_slurm_has_allocated_count(job):
    assert seen_by_script(job, env={"SLURM_CPUS_ON_NODE": "1"})["env"]["SM_NUM_CPUS"] == "1"


@pytest.mark.parametrize(("own", "start"), [(None, ""), (".lab.test", ".lab.test,")])
def test_the_nodes_join_the_exceptions_of_a_proxy(job, own, start):
    env = seen_by_script(job, of=2, env={"HTTPS_PROXY": "http://127.0.0.1:1", "NO_PROXY": own})["env"]

    assert env["no_proxy"] == env["NO_PROXY"]
    assert env["no_proxy"].startswith(f"{start}127.0.0.1,algo-1,algo-2,")


def test_python_is_told_of_its_node_and_only_a_shell_of_slurms_tasks(new_job):
    python, shell = new_job(), new_job()
    shell.files["run.sh"] = "echo $SLURM_NTASKS; python train.py; SLURM_STEP_ID=1 python train.py"
    shell.spec["start"]["entry_point"] = "run.sh"
    for job in (python, shell):
        job.script("print(json.dumps([os.getenv('SLURM_NTASKS'), os.environ['NODE_RANK']]))")
        job.env["SLURM_NTASKS"] = "2"

    assert python.run(rank=1, of=2).printed == [[None, "1"]]
    assert shell.run(rank=1, of=2).printed == [2, [None, "1"], ["2", "1"]]


def test_gloo_takes_the_interface_that_leads_to_the_other_nodes(new_job, private_network):
    require(private_network, "root, for a network of its own")
    job = new_job(prefix=private_network)
    neighbour = ADDRESS.rpartition(".")[0] + ".77"
    job.env.update(SORTIE_HOSTS=f"algo-1,{neighbour}", SORTIE_MASTER_ADDR=ADDRESS, SORTIE_NETWORK_INTERFACE=None)

    env = seen_by_script(job)["env"]

    assert (env["GLOO_SOCKET_IFNAME"], env.get("NCCL_SOCKET_IFNAME")) == ("br0", None)


def test_a_python_that_is_too_old_is_named(job):
    pretend = (
        "import runpy, sys; sys.version_info, sys.version = (3, 6), '3.6.8 x'; runpy.run_path(sys.argv[1], {}, '')"
    )
    job.write()

    done = subprocess.run([job.python, "-c", pretend, job.runner, job.folder / "node.json"], capture_output=True)

    assert done.returncode == 3
    assert b"is Python 3.6.8, and Sortie needs 3.8" in done.stderr
    assert b"`python`" in done.stderr
    ast.parse((ROOT / "runner/__main__.py").read_text(), feature_version=(3, 4))


def test_any_text_reaches_the_script_unchanged(job):
    chance = random.Random(2)
    pieces = [*" \t\r\n'\"\\$`;*?~#(){}[]-=:é😀\x01\x7f", "$HOME", "${node.rank}", "{host}", "--"]
    texts = ["".join(chance.choices(pieces, k=chance.randrange(12))) for _ in range(500)]
    job.spec["args"] = ["warm  start; it's $HOME", "", "optim.lr=0.01", "+trainer.devices=2", *texts]

    assert seen_by_script(job)["argv"] == job.spec["args"]


@pytest.mark.parametrize(
    "start", [{"kind": "script", "entry_point": "train.py"}, {"kind": "module", "module": "train"}]
)
def test_a_value_too_large_for_the_kernel_does_not_stop_the_job(job, start):
    large = "made-up-456" * 20_000
    job.spec.update(start=start, hyperparameters={"large": large, "small": 1}, args=["--large", large])
    job.script(f"assert __name__ == '__main__'\n{SHOW}")

    node = job.run()

    [seen] = node.printed
    assert seen["argv"] == ["--large", large]
    assert (seen["env"]["SM_HP_SMALL"], seen["env"].get("SM_HPS")) == ("1", None)
    assert "SM_HP_LARGE" in node.stderr
    assert "made-up-456" not in node.stderr
    assert large in (node.folder / "input/config/hyperparameters.json").read_text()


def test_values_too_large_together_do_not_stop_the_job(job):
    job.spec["hyperparameters"] = {f"key{number}": "x" * 100_000 for number in range(70)}

    assert seen_by_script(job)["env"]["SM_CURRENT_HOST"] == "algo-1"


def test_the_runners_own_words_show_no_value(job):
    job.spec.update(environment={"HF_TOKEN": "made-up-123"}, args=["--api_key", "made-up-456"])
    job.script("sys.exit(1)")

    node = job.run()

    assert node.stderr == "sortie: algo-1: rank 0 exited with code 1\n"
    assert "made-up" not in node.failure + node.result["reason"]


def test_the_first_nodes_name_may_resolve_late(job, bed):
    job.prefix = bed.prefix
    job.script("print(1)")
    node = job.start(rank=1, of=2, env={"SORTIE_MASTER_ADDR": "late-node"})
    node.wait_for("waiting up to 30 s for the name late-node")
    assert node.stdout == b""

    with open(bed.folder / "hosts", "a") as hosts:
        hosts.write("127.0.0.21 late-node\n")

    assert node.printed == [1]


def test_a_script_with_no_distribution_runs_though_the_first_node_is_gone(job, bed):
    job.prefix = bed.prefix
    job.spec["rendezvous_timeout"] = 0.2
    job.script("print(1)")

    node = job.run(rank=1, of=2, env={"SORTIE_MASTER_ADDR": None})

    assert (node.code, node.printed) == (0, [1])
    assert "algo-1, did not resolve within 0.2 s; starting without it" in node.stderr


@pytest.mark.parametrize(
    "spec", [{"distribution": {"kind": "torchrun"}}, {"start": {"kind": "command", "argv": ["true"]}}]
)
def test_a_name_that_never_resolves_is_named(job, bed, spec):
    job.prefix = bed.prefix
    job.script("")
    job.spec.update(spec, rendezvous_timeout=0.2)

    result = job.run(rank=1, of=2, env={"SORTIE_MASTER_ADDR": None}).result

    assert result["outcome"] == "unready"
    assert "algo-1, did not resolve within 0.2 s" in result["reason"]


@pytest.mark.parametrize(
    ("spec", "env", "words"),
    [({"format": 2}, {}, "format 2"), ({"start": None}, {}, "damaged"), ({}, {"SORTIE_NODE_RANK": "5"}, "past the 1")],
)
def test_a_bad_description_of_the_node_is_refused_in_one_line(job, spec, env, words):
    job.spec.update(spec)

    node = job.run(env=env)

    assert node.code == 3
    assert words in node.stderr
    assert node.stderr.count("\n") == 1
