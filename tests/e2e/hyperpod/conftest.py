import json

import pytest

DEFAULTS = [
    "_self_",
    {"cluster": "slurm"},
    {"recipes": "training/llama/tiny"},
    {"override hydra/job_logging": "stdout"},
]
GIT = dict.fromkeys(["repo_url_or_path", "branch", "commit", "entry_script", "entry_module", "token"])
RUN = {"name": "tiny", "results_dir": "${base_results_dir}/${.name}", "time_limit": "2:00:00"}
TRAINER = {"num_nodes": 2, "devices": 8}
KUBERNETES = ["custom_labels", "annotations", "priority_class_name", "queue_name", "volumes", "label_selector"]

# A small collection in the launcher's layout.
FILES = {
    "config": {
        "defaults": DEFAULTS,
        "cluster_type": "slurm",
        "instance_type": "p5.48xlarge",
        "base_results_dir": "results",
        "container": None,
        "dry_run": False,
        "git": GIT | {"use_default": True},
        "env_vars": {"NCCL_DEBUG": "WARN"},
        "training_config": "${hydra:runtime.choices.recipes}",
    },
    "cluster/slurm": {
        "exclusive": True,
        "mem": 0,
        "job_name_prefix": "lab-",
        "srun_args": None,
        "slurm_docker_cfg": {"docker_args": None, "post_launch_commands": None},
        "container_mounts": [None],
    },
    "cluster/k8s": {
        "pullPolicy": "Always",
        "restartPolicy": "Never",
        "namespace": "default",
        "persistent_volume_claims": [None],
        "use_hyperpod_pytorch_job": False,
        **dict.fromkeys(KUBERNETES),
    },
    "cluster/sm_jobs": {
        "sm_jobs_config": {
            "output_path": "s3://bucket/out",
            "wait": True,
            "tensorboard_config": {"output_path": None, "container_logs_path": None},
            "inputs": {"s3": {"train": "s3://bucket/train", "val": None}, "file_system": {"id": None}},
            "additional_estimator_kwargs": {"max_run": 1800},
        }
    },
    "recipes/training/llama/tiny": {
        "run": RUN | {"model_type": "hf"},
        "trainer": TRAINER,
        "model": {"model_type": "llama_v3", "hf_access_token": None, "betas": [0.9, 0.95], "data": {"path": None}},
    },
    "recipes/training/llama/nemo": {"run": RUN, "trainer": TRAINER, "model": {}},
    "recipes/training/llama/neuron": {
        "run": RUN | {"model_type": "neuron-hf", "compile": 0},
        "trainer": TRAINER | {"devices": 32},
    },
    "recipes/fine-tuning/llama/llmft": {"run": RUN | {"model_type": "llm_finetuning_aws"}, "trainer": TRAINER},
    "recipes/fine-tuning/llama/verl": {
        "run": RUN | {"model_type": "verl"},
        "training_config": {"trainer": {"nnodes": 2, "n_gpus_per_node": 8}},
        "ray_cluster": {"worker_nodes": {"replicas": 1}},
    },
    "recipes/fine-tuning/llama/checkpointless_lora": {
        "run": RUN | {"model_type": "hyperpod_checkpointless_nemo"},
        "trainer": TRAINER,
    },
    "recipes/fine-tuning/nova/lite": {"run": {"name": "lite", "model_type": "amazon.nova-lite", "replicas": 1}},
    "recipes/evaluation/judge": {"run": {"name": "judge", "replicas": 1}, "evaluation": {"task": "mmlu"}},
    "script": {
        "defaults": DEFAULTS[-1:],
        "git": GIT,
        "training_cfg": {
            "entry_script": "train.py",
            "script_args": [{"--note": "it's $HOME; a  b"}, {"--epochs": 3}, {"--fast": ""}],
            "run": {"name": "probe", "nodes": 2, "ntasks_per_node": 1},
        },
        "cluster": {"cluster_type": "slurm", "instance_type": None, "cluster_config": {"job_name_prefix": "lab-"}},
        "base_results_dir": "results",
        "container": None,
        "env_vars": None,
    },
}


class Launcher:
    """`sortie hyperpod` beside a small collection."""

    kubernetes = ("cluster=k8s", "cluster_type=k8s", "container=registry.test/train:1")
    sagemaker = ("cluster=sm_jobs", "cluster_type=sm_jobs")
    script = ("--config-path", "recipes_collection", "--config-name=script.yaml")

    def __init__(self, sortie):
        self.sortie = sortie
        sortie.env["AWS_REGION"] = "us-west-2"
        sortie.write("train.py", "")
        for name, content in FILES.items():
            sortie.write(f"recipes_collection/{name}.yaml", json.dumps(content, indent=1))

    def __call__(self, *words, **options):
        return self.sortie("hyperpod", "--allow", "fit", *words, **options)

    def plan(self, *words, status=0):
        return self.sortie.json("hyperpod", "--allow", "fit", *words, "--plan", status=status)

    def errors(self, *words):
        findings = self.plan(*words, status=2)["findings"]
        return [(each["code"], each["key"]) for each in findings if each["severity"] == "error"]

    def workload(self, *words):
        """The job's object on Kubernetes."""
        return self.plan(*self.kubernetes, *words)["objects"][-1]


@pytest.fixture
def launcher(sortie):
    return Launcher(sortie)
