"""One test for each way in which the HyperPod launcher fails its users."""

import json

from support.engines import ROOT

LLMFT, VERL = "recipes=fine-tuning/llama/llmft", "recipes=fine-tuning/llama/verl"
NEURON = ("recipes=training/llama/neuron", "instance_type=trn1.32xlarge")
CLAIM = "cluster.persistent_volume_claims=[{claimName:fsx,mountPath:/data}]"


def pod_of(workload):
    return workload["spec"]["pytorchReplicaSpecs"]["Worker"]["template"]["spec"]


def test_01_the_entry_module_is_started(launcher):
    assert launcher.plan(LLMFT, "git.entry_module=my.train")["node"]["entry_point"] == "my.train"
    assert launcher.plan(LLMFT)["node"]["entry_point"] == "amzn_awsllm_fine_tuning.train_hp"


def test_02_the_shipped_defaults_plan(launcher):
    assert "persistentVolumeClaim" not in json.dumps(launcher.workload())
    both = pod_of(launcher.workload(CLAIM, "cluster.volumes=[{volumeName:n,hostPath:/nvme,mountPath:/scratch}]"))
    assert {"/data", "/scratch"} <= {mount["mountPath"] for mount in both["containers"][0]["volumeMounts"]}
    assert launcher.plan("recipes=training/llama/nemo")["node"]["entry_point"].endswith("gpt_pretraining.py")
    request = launcher.plan(*launcher.sagemaker)["request"]
    assert [channel["ChannelName"] for channel in request["InputDataConfig"]] == ["train"]
    assert "TensorBoardOutputConfig" not in request
    assert launcher.plan(*launcher.script, "cluster.instance_type=trn1.32xlarge")["node"]["count"] == 2


def test_03_the_shipped_scripts_work_or_say_why_not(launcher):
    assert launcher.plan(*launcher.kubernetes, VERL, "run.name=mine")["recipe"]["run"]["name"] == "mine"
    assert launcher.errors("recipes=fine-tuning/nova/lite") == [("recipe.other-backend", "training_recipe")]


def test_04_settings_that_disagree_are_refused(launcher):
    assert launcher.errors("cluster=k8s") == [("hyperpod.bad-cluster-type", "cluster_type")]
    assert ("recipe.wrong-instance", "instance_type") in launcher.errors(NEURON[0])


def test_05_the_kubernetes_settings_of_a_recipe_are_checked(launcher):
    assert [key for _, key in launcher.errors(*launcher.kubernetes, "cluster.pullPolicy=Bogus")] == [
        "kubernetes.pull_policy"
    ]
    assert launcher.errors(*launcher.kubernetes, "+cluster.persistent_volume_claims.0.claimName=fsx") == [
        ("hyperpod.missing-key", "cluster.persistent_volume_claims")
    ]
    assert launcher.workload("recipes.run.name=Under_Score")["metadata"]["name"].startswith("under-score-")


def test_06_values_stay_what_they_are(launcher):
    plan = launcher.plan("+env_vars.X='a b'", "cluster.exclusive=false")

    assert plan["node"]["env"]["X"] == "a b"
    assert "--exclusive" not in plan["script"]
    for written in ("{team:nlp}", "\"{'team': 'nlp'}\""):
        assert launcher.workload(f"cluster.annotations={written}")["metadata"]["annotations"]["team"] == "nlp"


def test_07_tokens_appear_nowhere(launcher, sortie):
    keys = ("git.token", "recipes.model.hf_access_token", "+env_vars.WANDB_API_KEY")
    words = [f"{key}=made-up-{index}-secret" for index, key in enumerate(keys)]
    words.append("git.repo_url_or_path=https://me:made-up-url@git.test/a.git")
    forms = [("--plan",), ("--plan", "--json"), ("--export",), (*launcher.kubernetes, "--plan", "--json")]

    replies = [launcher(*words, *form, check=True) for form in forms]
    replies.append(launcher("recipes.model.hf_acess_token=made-up-misspelt", "--plan"))
    sortie.write("recipes_collection/mine.yaml", "defaults: [script]\ngit: {token: made-up-in-a-file}\n")
    replies.append(launcher("--config-name=mine", "--plan", check=True))
    assert "git.token: not used" in replies[-1].err

    assert [reply.status for reply in replies if "made-up" in reply.out + reply.err] == []


def test_08_no_setting_vanishes(launcher):
    docker = launcher.plan("container=a/b:1", "cluster.srun_args=[--mpi=pmix]", "+recipes.pre_script=[echo first]")
    assert "--mpi=pmix" in docker["script"]
    assert docker["job"]["setup"] == ["echo first"]
    assert pod_of(launcher.workload("+cluster.hostNetwork=true"))["hostNetwork"] is True
    checkpointless = launcher.plan(*launcher.kubernetes, "recipes=fine-tuning/llama/checkpointless_lora")
    assert checkpointless["node"]["env"]["NCCL_DEBUG"] == "WARN"
    words = ["cluster.queue_name=q1", "cluster.priority_class_name=p1", "cluster.annotations={a:n1}"]
    ray = json.dumps(launcher.workload(VERL, *words, "cluster.label_selector={required:{zone:[z1]}}"))
    assert [text for text in ('"q1"', '"p1"', '"n1"', '"z1"', "vpc.amazonaws.com/efa") if text not in ray] == []
    assert "/fsx" in launcher.plan(*launcher.script, "container=/i.sqsh", "+container_mounts=[/fsx]")["script"]
    warned = launcher(*launcher.kubernetes, "+cluster.dnsPolicy=None", "--plan", check=True).err
    assert "warning: cluster.dnsPolicy: not used" in warned


def test_09_the_config_map_holds_the_recipe_alone(launcher):
    for recipe in ("training/llama/tiny", "evaluation/judge"):
        objects = launcher.plan(*launcher.kubernetes, f"recipes={recipe}")["objects"]
        (files,) = (each["data"] for each in objects if each["metadata"]["name"].endswith("-files"))
        assert [text.splitlines()[0] for text in files.values()] == ["run:"]


def test_10_a_failure_is_a_failure(launcher, sortie):
    refusing = sortie.write("bin/kubectl", "#!/bin/sh\necho 'the server is away' >&2\nexit 1\n")
    refusing.chmod(0o755)
    sortie.add_to_path(refusing.parent)

    reply = launcher(*launcher.kubernetes, "recipes=evaluation/judge")

    assert reply.status == 3
    assert "the server is away" in reply.err
    assert "tee " not in json.dumps(pod_of(launcher.workload()))


def test_11_nodes_get_one_copy_of_the_code_and_keep_the_compilers_cache(launcher):
    plan = launcher.plan(*NEURON)

    assert "git " not in plan["script"]
    assert plan["bundle"]["repository"]["address"].endswith("neuronx-distributed-training.git")
    assert "examples/conf/launcher_config.yaml" in plan["bundle"]["files"]
    env = launcher.plan(*launcher.kubernetes, *NEURON, CLAIM)["node"]["env"]
    assert env["NEURON_COMPILE_CACHE_URL"] == "/data/neuron_cache"


def test_12_no_container_name_or_host_list_is_fixed(launcher):
    script = launcher.plan("container=a/b:1", "cluster.srun_args=['--auto-resume=1']")["script"]

    assert "--auto-resume=1" in script
    shell = ROOT / "src/engines/slurm/shell"
    assert "--name" not in script + (shell / "docker.sh").read_text()
    assert "$SLURM_STEP_NODELIST" in (shell / "node.sh").read_text()  # A resumed step has the new nodes.


def test_13_a_launch_repeats_and_each_run_has_its_own_folder(launcher, sortie):
    first, second = (launcher.plan("+recipes.run.dependency=singleton") for _ in range(2))

    assert first["recipe"] == second["recipe"]
    assert first["recipe"]["run"]["results_dir"] == str(sortie.project / "results/tiny")
    assert {"#SBATCH --job-name=lab-tiny", "#SBATCH --dependency=singleton"} <= set(second["script"].splitlines())
    scripts = [launcher.plan(*launcher.script)["script"] for _ in range(2)]
    assert len({line for script in scripts for line in script.splitlines() if "--chdir" in line}) == 2


def test_14_new_hardware_is_known(launcher):
    def devices(*words):
        return pod_of(launcher.workload(*words))["containers"][0]["resources"]["limits"]

    for instance in ("p6-b200.48xlarge", "p5.4xlarge"):
        assert int(devices(f"instance_type={instance}", "recipes.trainer.devices=1")["vpc.amazonaws.com/efa"]) > 0
    assert int(devices("instance_type=g6e.12xlarge", "recipes.trainer.devices=4")["nvidia.com/gpu"]) == 4
    assert {name for name in devices(*NEURON, CLAIM) if "neuron" in name} == {"aws.amazon.com/neurondevice"}


def test_a_relative_mount_path_starts_at_the_root_as_in_the_launchers_readme(launcher):
    pod = pod_of(launcher.workload("cluster.persistent_volume_claims=[{claimName:fsx-claim,mountPath:data}]"))

    assert "/data" in [mount["mountPath"] for mount in pod["containers"][0]["volumeMounts"]]
