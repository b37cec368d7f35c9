import json

import pytest

RECIPE = """\
run: {name: llama, model_type: hf}
trainer:
  num_nodes: 2
  devices: 8
exp_manager: {exp_dir: "${paths.model}"}
model:
  model_type: llama_v3
  shard_degree: 16
  train_batch_size: 1
  max_context_width: 8192
  do_finetune: false
  fp8: false
  vocab_size: 128256
  hidden_size: 4096
  num_hidden_layers: 32
  num_attention_heads: 32
  num_key_value_heads: 8
  intermediate_size: 14336
  data: {use_synthetic_data: true}
"""
SHARD_DEGREE_LINE = 8
PARAMETERS = 8_030_261_248


@pytest.fixture
def job(sortie):
    sortie.write("llama.yaml", RECIPE)
    return sortie.job(
        {
            "backend": "sagemaker",
            "region": "us-west-2",
            "role": "arn:aws:iam::123456789012:role/trainer",
            "image_uri": "123456789012.dkr.ecr.us-west-2.amazonaws.com/trainer:1",
            "instance_type": "p4d",
            "training_recipe": "llama.yaml",
        }
    )


def fit_findings(reply):
    return [finding for finding in reply["findings"] if finding["code"].startswith("fit.")]


def test_the_plan_of_a_recipe_that_fits_has_its_estimate(sortie, job):
    plan = sortie.json("plan", job)
    assert fit_findings(plan) == []
    assert plan["estimate"]["parameters"] == PARAMETERS
    assert plan["estimate"]["bytes_per_device"] == PARAMETERS  # 16 bytes each, over 16 GPUs
    assert plan["estimate"]["device_memory_bytes"] == 40 * 2**30
    assert "8,030,261,248 parameters" in sortie("plan", job, check=True).out


def test_too_few_nodes_are_refused_at_the_recipes_line_and_both_hints_work(sortie, job):
    [finding] = fit_findings(sortie.json("check", job, "instance_count=3", status=2))
    assert (finding["code"], finding["key"]) == ("fit.world-size", "recipe.model.shard_degree")
    assert (finding["file"].endswith("llama.yaml"), finding["line"]) == (True, SHARD_DEGREE_LINE)
    assert finding["hint"] == "use 2 nodes, or shard_degree 12"
    for fix in ("instance_count=2", "recipe.model.shard_degree=12"):
        assert fit_findings(sortie.json("check", job, "instance_count=3", fix)) == []


def test_a_finding_about_an_override_points_at_the_override(sortie, job):
    reply = sortie("check", job, "recipe.model.shard_degree=1")
    assert reply.status == 2
    assert "[fit.memory]" in reply.out + reply.err
    assert "recipe.model.shard_degree=1" in reply.out + reply.err


@pytest.mark.parametrize("allowed", ["fit", "fit.memory"])
def test_allow_turns_the_error_into_a_warning(sortie, job, allowed):
    [finding] = fit_findings(sortie.json("check", job, "recipe.model.shard_degree=1", "--allow", allowed))
    assert (finding["severity"], finding["code"]) == ("warning", "fit.memory")


def test_sagemaker_starts_a_rank_on_every_gpu_so_the_recipe_cannot_use_fewer(sortie, job):
    fewer = ("recipe.trainer.devices=4", "recipe.model.shard_degree=8")
    [finding] = fit_findings(sortie.json("check", job, *fewer, status=2))
    assert (finding["code"], finding["hint"]) == ("fit.launch-size", "use devices 8")
    assert fit_findings(sortie.json("check", job, *fewer, "--on", "slurm")) == []


@pytest.mark.parametrize("backend", ["sagemaker", "slurm"])
def test_a_smaller_instance_is_offered_more_nodes(sortie, job, backend):
    [finding] = fit_findings(sortie.json("check", job, "instance_type=g6e.12xlarge", "--on", backend, status=2))
    assert (finding["code"], finding["hint"]) == ("fit.too-many-devices", "use 4 nodes with devices 4")


def test_only_slurm_refuses_a_key_of_ones_own_at_the_top(sortie, job):
    sortie.write("llama.yaml", RECIPE + "notes: mine\n")
    assert fit_findings(sortie.json("check", job)) == []
    [finding] = fit_findings(sortie.json("check", job, "--on", "slurm", status=2))
    assert (finding["code"], finding["key"]) == ("fit.unknown-key", "recipe.notes")


def test_neurons_heads_are_read_from_a_file_of_the_code(sortie, job):
    sortie.write("code/config.json", json.dumps({"num_attention_heads": 32, "num_key_value_heads": 8}))
    recipe = {
        "run": {"name": "llama", "model_type": "neuron-hf"},
        "trainer": {"num_nodes": 1, "devices": 32},
        "distributed_strategy": {"tensor_model_parallel_size": 32, "kv_replicator": 2},
        "model": {"model_config": "config.json"},
    }
    sortie.write("llama.yaml", json.dumps(recipe))
    [finding] = fit_findings(sortie.json("check", job, "instance_type=trn1.32xlarge", "source_dir=code", status=2))
    assert (finding["code"], finding["hint"]) == ("fit.heads", "use kv_replicator 4, or tensor_model_parallel_size 16")
