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
    return sortie.job({"training_recipe": "llama.yaml"})


def fit_findings(reply):
    return [finding for finding in reply["findings"] if finding["code"].startswith("fit.")]


def test_the_plan_of_a_recipe_that_fits_has_its_estimate(sortie, job):
    plan = sortie.json("plan", job)
    assert fit_findings(plan) == []
    assert plan["estimate"]["parameters"] == PARAMETERS
    assert plan["estimate"]["bytes_per_device"] == PARAMETERS  # 16 bytes each, over 16 GPUs
    assert "8,030,261,248 parameters" in sortie("plan", job, check=True).out


def test_too_few_nodes_are_refused_at_the_recipes_line_and_both_hints_work(sortie, job):
    [finding] = fit_findings(sortie.json("check", job, "instance_count=3", status=2))
    assert (finding["code"], finding["key"]) == ("fit.world-size", "recipe.model.shard_degree")
    assert (finding["file"].endswith("llama.yaml"), finding["line"]) == (True, SHARD_DEGREE_LINE)
    assert finding["hint"] == "use 2 nodes, or shard_degree 12"
    for fix in ("instance_count=2", "recipe.model.shard_degree=12"):
        assert fit_findings(sortie.json("check", job, "instance_count=3", fix)) == []


def test_a_finding_about_an_override_points_at_the_override(sortie, job):
    reply = sortie("check", job, "recipe.model.shard_degree=5")
    assert reply.status == 2
    assert "[fit.world-size]" in reply.out + reply.err
    assert "recipe.model.shard_degree=5" in reply.out + reply.err


@pytest.mark.parametrize("allowed", ["fit", "fit.world-size"])
def test_allow_turns_the_error_into_a_warning(sortie, job, allowed):
    [finding] = fit_findings(sortie.json("check", job, "recipe.model.shard_degree=5", "--allow", allowed))
    assert (finding["severity"], finding["code"]) == ("warning", "fit.world-size")
