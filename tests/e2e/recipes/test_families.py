"""What each family of recipes becomes on each back end."""

import json

import pytest
import yaml
from support.engines import shared

TRAINER = {"num_nodes": 2, "devices": 8}
ADAPTER = {
    "run": {"model_type": "hf", "time_limit": "2-00:00:00"},
    "trainer": TRAINER,
    "model": {"model_type": "llama_v4"},
}
NEURON = {"run": {"model_type": "neuron-hf", "compile": 1}, "trainer": {"num_nodes": 2, "devices": 32}}
LLMFT = {"run": {"model_type": "llm_finetuning_aws", "hf_access_token": None}, "trainer": TRAINER}
NOVA = {"run": {"model_type": "amazon.nova-lite", "model_name_or_path": "lite/prod", "replicas": 2}}
VERL = {"run": {"model_type": "verl"}, "trainer": TRAINER, "ray_cluster": {}, "training_config": {"data": {"seed": 1}}}
EVALUATION = {"run": {"replicas": 2}, "evaluation": {"task": "mmlu"}}
INIT = {"kubernetes": {"init_containers": [{"name": "init", "image": "init:1"}]}}
HUB_TOKEN = "hf_" + "MadeUp" * 5
ROLE = "arn:aws:iam::123456789012:role/Training"


@pytest.fixture
def job(sortie):
    def write(recipe, backend, **keys):
        usual = {"instance_type": "ml.p5.48xlarge", "image_uri": "train:1", "region": "us-west-2", "allow": "fit"}
        role = {"role": ROLE} if backend == "sagemaker" else {}
        return sortie.job({"training_recipe": recipe, "backend": backend} | usual | role | keys)

    return write


def mounted_recipes(plan):
    return {path: yaml.safe_load(text) for path, text in plan["job"]["kubernetes"]["files"].items()}


@pytest.mark.parametrize(
    ("recipe", "backend", "keys", "entry_point"),
    [
        (ADAPTER, "sagemaker", {}, "llama_pretrain.py"),
        (ADAPTER, "slurm", {}, "examples/llama/llama_pretrain.py"),
        (ADAPTER, "kubernetes", {"recipe_path": "training/falcon/x"}, "examples/custom_model/custom_pretrain.py"),
        (ADAPTER, "slurm", {"git": {"entry_script": "/app/train.py", "use_default": False}}, "/app/train.py"),
        (
            {"trainer": TRAINER},
            "slurm",
            {"recipe_path": "training/t5/x"},
            "examples/nlp/language_modeling/megatron_t5_pretraining.py",
        ),
        (NEURON, "slurm", {"instance_type": "ml.trn1.32xlarge"}, "examples/train.sh"),
        (NEURON, "kubernetes", {"instance_type": "ml.trn1.32xlarge"}, "training_orchestrator.py"),
        (LLMFT, "kubernetes", {}, "amzn_awsllm_fine_tuning.train_hp"),
        (LLMFT, "sagemaker", {}, None),
        (VERL, "kubernetes", {}, "verl.trainer.main_ppo"),
        (NOVA, "kubernetes", INIT, None),
        (EVALUATION, "kubernetes", {}, None),
    ],
)
def test_each_family_starts_its_own_program(sortie, job, recipe, backend, keys, entry_point):
    node = sortie.json("plan", job(recipe, backend, **keys))["node"]

    assert (node["entry_point"], node["count"]) == (entry_point, 2)


@pytest.mark.parametrize(
    ("recipe", "backend", "keys", "expected"),
    [
        ({"run": {"model_type": "mtrl"}}, "kubernetes", {}, ("recipe.not-launchable", "training_recipe")),
        (VERL, "slurm", {}, ("recipe.other-backend", "training_recipe")),
        (NOVA | {"training_config": {"rollout": {}}}, "kubernetes", {}, ("recipe.other-backend", "training_recipe")),
        (ADAPTER, "kubernetes", {"instance_type": "ml.m5.xlarge"}, ("recipe.wrong-instance", "instance_type")),
        (NEURON, "kubernetes", {}, ("recipe.wrong-instance", "instance_type")),
        (
            ADAPTER | {"use_smp_model": True},
            "sagemaker",
            {"instance_type": "ml.trn1.32xlarge"},
            ("recipe.wrong-instance", "instance_type"),
        ),
        (
            LLMFT,
            "sagemaker",
            {"recipe_overrides": {"run.hf_access_token": "made-up"}},
            ("secret.in-recipe", "recipe.run.hf_access_token"),
        ),
    ],
)
def test_a_recipe_that_cannot_start_there_is_refused(job, errors, recipe, backend, keys, expected):
    assert expected in errors("plan", job(recipe, backend, **keys))


def test_a_pod_mounts_the_recipe_and_installs_the_models_transformers(sortie, job):
    plan = sortie.json("plan", job(ADAPTER, "kubernetes", setup="echo first"))

    assert mounted_recipes(plan) == {"/config/config.yaml": ADAPTER}
    assert plan["node"]["args"] == ["--config-path=/config", "--config-name=config.yaml"]
    assert plan["job"]["setup"] == ["echo first", "python3 -m pip install transformers==4.51.3"]


def test_ray_gets_the_training_config_alone(sortie, job):
    plan = sortie.json("plan", job(VERL, "kubernetes"))

    assert mounted_recipes(plan) == {"/config/verl_config.yaml": VERL["training_config"]}
    assert "RayJob" in [each["kind"] for each in plan["objects"]]


def test_an_elastic_recipe_is_saved_for_each_size(sortie, job):
    sizes = {str(size): {"trainer": {"num_nodes": size}} for size in (2, 4)}
    recipe = LLMFT | {"elastic_policy": {"is_elastic": True, "min_nodes": 2, "max_nodes": 4}, "scale_config": sizes}

    plan = sortie.json("plan", job(recipe, "kubernetes"))

    assert mounted_recipes(plan)["/config/config-n4.yaml"]["trainer"]["num_nodes"] == 4
    assert plan["job"]["kubernetes"]["elastic"]["sizes"] == [2, 4]


def test_trainium_only_compiles_when_the_recipe_says_so(sortie, job):
    file = job(NEURON, "kubernetes", instance_type="ml.trn1.32xlarge")

    assert sortie.json("plan", file)["node"]["env"]["RUN_NEURON_PARALLEL_COMPILE"] == "1"
    assert "RUN_NEURON_PARALLEL_COMPILE" not in sortie.json("plan", file, "recipe.run.compile=0")["node"]["env"]


def test_slurm_takes_the_recipes_time_limit(sortie, job):
    assert "--time=2-00:00:00" in sortie.json("plan", job(ADAPTER, "slurm"))["script"]


def test_sagemaker_uploads_the_recipe_as_its_last_channel(sortie, aws, job):
    sortie.enter(aws)
    file = job(
        NOVA, "sagemaker", inputs="s3://data/train", image_uri="123456789012.dkr.ecr.us-west-2.amazonaws.com/nova:1"
    )
    request = sortie.json("plan", file, "--account", "123456789012")["request"]

    sortie("run", file, "--detach", check=True)

    assert [channel["ChannelName"] for channel in request["InputDataConfig"]] == ["training", "recipe"]
    assert request["HyperParameters"] == {
        "sagemaker_recipe_local_path": "/opt/ml/input/data/recipe/recipe.yaml",
        "model_type": "amazon.nova-lite",
        "base_model": "lite/prod",
    }
    bucket, prefix = (
        request["InputDataConfig"][1]["DataSource"]["S3DataSource"]["S3Uri"].removeprefix("s3://").split("/", 1)
    )
    saved = aws.client("s3").get_object(Bucket=bucket, Key=prefix + "recipe.yaml")["Body"].read()
    assert yaml.safe_load(saved) == NOVA


@pytest.mark.parametrize("recipe", [LLMFT, VERL])
def test_llmft_and_verl_get_the_recipes_path_as_json_and_without_a_warning(sortie, job, recipe):
    plan = sortie.json("plan", job(recipe, "sagemaker"))

    path = plan["request"]["HyperParameters"]["sagemaker_recipe_local_path"]
    assert path == '"/opt/ml/input/data/recipe/recipe.yaml"'
    assert "argument.reserved" not in [each["code"] for each in plan["findings"]]


@pytest.mark.parametrize(
    ("written", "variable"),
    [(HUB_TOKEN, "RECIPE_TOKEN"), ("${oc.env:HF_TOKEN}", "HF_TOKEN"), ("${run.hf_token}", "RECIPE_HF_TOKEN")],
)
def test_a_token_in_a_shell_line_is_read_from_its_variable(sortie, job, written, variable):
    run = ADAPTER["run"] | {"hf_token": "made-up-token-123"}
    recipe = ADAPTER | {"run": run, "pre_script": [f"login --token={written}"]}

    plan = sortie.json("plan", job(recipe, "slurm"), env={"HF_TOKEN": HUB_TOKEN})

    assert plan["job"]["setup"][-1] == f"login --token=${{{variable}}}"
    assert variable in plan["job"]["secrets"]
    assert HUB_TOKEN not in json.dumps(plan)


def test_the_published_image_comes_from_the_collection(sortie, job):
    collection = shared("recipes/v2")
    table = json.loads((collection / "launcher/recipe_templatization/llmft/llmft_regional_parameters.json").read_text())
    file = job("fine-tuning/llama/llmft_llama3_1_8b_instruct_seq4k_gpu_sft_lora", "kubernetes", image_uri=None)

    plan = sortie.json("plan", file, env={"SORTIE_RECIPES": collection})

    assert plan["node"]["image"] == table["llmft"]["k8s"]["container_image"]["prod"]["us-west-2"]


def test_a_plan_has_the_estimate_and_places_what_does_not_fit(sortie, job):
    sortie.env["SORTIE_RECIPES"] = shared("recipes/v1")
    file = job("training/llama/hf_llama3_8b_seq8k_gpu_p5x16_pretrain", "kubernetes", allow=None)

    paths = ["recipe.exp_manager.exp_dir=/out", "recipe.model.data.train_dir=/data"]
    assert sortie.json("plan", file, *paths)["estimate"]["parameters"] == 8_030_261_248
    findings = sortie.json("plan", file, "recipe.model.shard_degree=7", status=2)["findings"]
    assert ("recipe.model.shard_degree", "<command line>") in [(each["key"], each["file"]) for each in findings]
