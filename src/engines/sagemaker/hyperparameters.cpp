#include "core/config/json.hpp"
#include "core/config/python_text.hpp"
#include "engines/sagemaker/internal.hpp"
#include "job/node/arguments.hpp"

namespace sortie::sagemaker {
namespace {

void add_data_parallel(const TrainingJobSpec& spec, Value& parameters) {
  const Value& settings = spec.job.distribution.settings;
  const bool as_pytorchddp = settings.contains("pytorchddp") && !spec.framework.is_huggingface();
  if (!as_pytorchddp && !settings.contains("smdistributed")) return;
  const Value& own = as_pytorchddp ? settings["pytorchddp"] : settings["smdistributed"]["dataparallel"];
  parameters.set("sagemaker_distributed_dataparallel_enabled", own["enabled"].boolean());
  parameters.set("sagemaker_instance_type", spec.job.instance_type);
  if (own["enabled"].boolean())
    parameters.set("sagemaker_distributed_dataparallel_custom_mpi_options", own["custom_mpi_options"].text());
}

Value distribution_parameters(const TrainingJobSpec& spec) {
  const Job& job = spec.job;
  const Value& settings = job.distribution.settings;
  Value parameters = Value::map();
  if (const Strings groups = distribution_groups(spec); !groups.empty())
    parameters.set("sagemaker_distribution_instance_groups", groups);
  const auto pass_switch = [&](const char* strategy, const char* name) {
    if (settings.contains(strategy)) parameters.set(name, settings[strategy]["enabled"].boolean());
  };
  pass_switch("pytorchxla", "sagemaker_pytorch_xla_multi_worker_enabled");
  pass_switch("parameter_server", "sagemaker_parameter_server_enabled");
  pass_switch("mpi", "sagemaker_mpi_enabled");
  if (settings.contains("mpi"))
    parameters.set("sagemaker_mpi_custom_mpi_options", settings["mpi"]["custom_mpi_options"].text());
  // The toolkit reads this one under torchrun too.
  if (settings.size() > 0)
    parameters.set_if_given("sagemaker_mpi_num_of_processes_per_host", job::processes_per_host(job));
  add_data_parallel(spec, parameters);

  const bool pytorchddp = spec.framework.is_huggingface() && job::is_enabled(job.distribution, "pytorchddp");
  if (pytorchddp || job::is_enabled(job.distribution, "torch_distributed")) {
    parameters.set(pytorchddp ? "sagemaker_pytorch_ddp_enabled" : "sagemaker_torch_distributed_enabled", true);
    parameters.set_if_given("sagemaker_instance_type", job.instance_type);
  }
  return parameters;
}

Value script_mode_parameters(const TrainingJobSpec& spec) {
  Value parameters = Value::map();
  if (!spec.has_code()) return parameters;
  parameters.set("sagemaker_submit_directory", has_code_channel(spec) ? code_in_channel(spec) : spec.code_uri());
  parameters.set_if_given("sagemaker_program", spec.facts.code.entry_point);
  parameters.set("sagemaker_container_log_level", spec.job.container_log_level);
  parameters.set("sagemaker_job_name", spec.facts.job_name);
  parameters.set("sagemaker_region", spec.region);
  return parameters;
}

}  // namespace

Strings distribution_groups(const TrainingJobSpec& spec) {
  const Distribution& distribution = spec.job.distribution;
  const auto& groups = spec.estimator.instance_groups;
  if (distribution.launcher == Launcher::none) return {};
  const Strings named = distribution.settings["instance_groups"].texts();
  return named.empty() && groups.size() == 1 ? Strings{groups.front().name} : named;
}

Value framework_parameters(const TrainingJobSpec& spec) {
  Value parameters = distribution_parameters(spec);
  if (const Value& compiler = spec.framework.compiler_config; compiler.is_map()) {
    parameters.set("sagemaker_training_compiler_enabled", compiler["enabled"] != Value(false));
    parameters.set("sagemaker_training_compiler_debug_mode", compiler["debug"].boolean());
  }
  return parameters;
}

Value encoded_hyperparameters(const TrainingJobSpec& spec) {
  Value encoded = Value::map();
  const auto add = [&](const Value& values, bool as_json) {
    for (const auto& entry : values.entries()) {
      if (!encoded.contains(entry.key))
        encoded.set(entry.key, as_json ? config::to_json(entry.value, config::JsonStyle::python)
                                       : config::python_str(entry.value));
    }
  };
  add(script_mode_parameters(spec), true);
  add(framework_parameters(spec), true);
  // Without code this is the SDK's generic Estimator, whose images expect bare text.
  const Value of_script = node::script_hyperparameters(spec.job);
  if (const Value& model_parallel = of_script["mp_parameters"]; model_parallel.is_map())
    add(Value::map({{"mp_parameters", model_parallel}}), true);
  add(spec.job.hyperparameters, spec.has_code());
  return encoded;
}

}  // namespace sortie::sagemaker
