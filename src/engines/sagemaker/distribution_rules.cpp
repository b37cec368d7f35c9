#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/catalog/instances.hpp"
#include "core/config/path.hpp"
#include "engines/sagemaker/internal.hpp"
#include "engines/sagemaker/rules.hpp"

// From the SDK's fw_utils.py and its two training_compiler/config.py.
namespace sortie::sagemaker {
namespace {

using engines::is_at_least;
using rules::Report;

const Value& settings_of(const TrainingJobSpec& spec) { return spec.job.distribution.settings; }
bool is_on(const TrainingJobSpec& spec, std::string_view strategy) {
  return job::is_enabled(spec.job.distribution, strategy);
}

/// The type of the nodes that run the distribution.
std::string distributed_type(const TrainingJobSpec& spec) {
  for (const auto& group : spec.estimator.instance_groups) {
    if (std::ranges::contains(distribution_groups(spec), group.name)) return group.type;
  }
  return spec.instance_type;
}

/// Whether any strategy but this one is on.
bool has_other_than(const TrainingJobSpec& spec, std::string_view allowed) {
  constexpr std::array<std::string_view, 7> strategies{"torch_distributed",
                                                       "mpi",
                                                       "smdistributed.dataparallel",
                                                       "smdistributed.modelparallel",
                                                       "pytorchddp",
                                                       "pytorchxla",
                                                       "parameter_server"};
  return std::ranges::any_of(strategies,
                             [&](std::string_view strategy) { return strategy != allowed && is_on(spec, strategy); });
}

void has_one_library(const TrainingJobSpec& spec, Report& report) {
  const Value& settings = settings_of(spec);
  if (settings["smdistributed"].size() > 1)
    report.add({"distribution.smdistributed", "dataparallel and modelparallel exclude each other", "keep one of them"});
  if (settings.contains("smdistributed") && settings.contains("pytorchddp"))
    report.add({"distribution.pytorchddp", "this is smdistributed.dataparallel by another name",
                "keep one of pytorchddp and smdistributed"});
}

void library_is_in_the_image(const TrainingJobSpec& spec, Report& report) {
  const bool data_parallel =
      is_on(spec, "smdistributed.dataparallel") || (is_on(spec, "pytorchddp") && !spec.framework.is_huggingface());
  const std::string& version = spec.image_pytorch;
  if (data_parallel && !version.empty() && (!is_at_least(version, "1.6") || is_at_least(version, "2.2.1"))) {
    report.add({"distribution", "SageMaker starts its data parallel library only in PyTorch 1.6 to 2.2.0",
                "use `distribution: torchrun`, or such a version"});
  }
  if ((!data_parallel && !is_on(spec, "smdistributed.modelparallel")) || is_on(spec, "torch_distributed")) return;
  const bool on_p5 = distributed_type(spec) == "ml.p5.48xlarge";
  if (on_p5 || spec.job.image_uri.value_or("").contains("2.0.1-gpu-py310-cu121")) {
    report.add({"distribution",
                fmt::format("{} SageMaker's libraries start only through torchrun",
                            on_p5 ? "on ml.p5.48xlarge" : "in this image"),
                "enable torch_distributed too"});
  }
}

void model_parallel_is_valid(const TrainingJobSpec& spec, Report& report) {
  if (!is_on(spec, "smdistributed.modelparallel")) return;
  const Value& given = settings_of(spec)["smdistributed"]["modelparallel"]["parameters"];
  const auto require = [&](const char* name, bool holds, const std::string& hint) {
    if (given.contains(name) && !holds)
      report.add({config::child_key("distribution.smdistributed.modelparallel.parameters", name),
                  "the model parallel library refuses this", hint});
  };
  const auto one_of = [&](const char* name, const Strings& words) {
    require(name, std::ranges::contains(words, given[name].text()), "use " + join(words, " or "));
  };
  const auto at_least = [&](const char* name, int least) {
    require(name, given[name].is_integer() && given[name].integer() >= least,
            fmt::format("use a whole number from {}", least));
  };
  one_of("pipeline", {"simple", "interleaved", "_only_forward"});
  one_of("placement_strategy", {"spread", "cluster"});
  one_of("optimize", {"speed", "memory"});
  for (const char* name : {"partitions", "microbatches", "active_microbatches"}) at_least(name, 1);
  for (const char* name :
       {"auto_partition", "contiguous", "load_partition", "horovod", "ddp", "deterministic_server"}) {
    require(name, given[name].is_boolean() || given[name] == Value(0) || given[name] == Value(1), "use true or false");
  }
  at_least("ddp_port", 0);
  require("partition_file", given["partition_file"].is_text(), "give a path");
  require("memory_weight",
          given["memory_weight"].is_number() && given["memory_weight"].number() >= 0 &&
              given["memory_weight"].number() <= 1,
          "use a number from 0 to 1");
  require("auto_partition", given["auto_partition"] != Value(false) || given.contains("default_partition"),
          "give default_partition too");
  require("default_partition", given["default_partition"].integer() < given["partitions"].integer(),
          "keep it below partitions");
  for (const char* name : {"ddp_port", "ddp_dist_backend"}) require(name, given.contains("ddp"), "give ddp too");
  require("horovod", !given["horovod"].boolean() || !given["ddp"].boolean(), "keep one of ddp and horovod");
}

void trainium_uses_torchrun(const TrainingJobSpec& spec, Report& report) {
  if (catalog::processor_of(distributed_type(spec)) != "trn" || !has_other_than(spec, "torch_distributed")) return;
  report.add({"distribution", "Trainium takes only torch_distributed", "write `distribution: torchrun`"});
}

void xla_has_the_compiler(const TrainingJobSpec& spec, Report& report) {
  // Our runner needs only an image with PyTorch/XLA, which one of the user's own may be.
  if (!is_on(spec, "pytorchxla") || spec.framework.has_compiler() || (spec.runner.ours && spec.job.image_uri)) return;
  report.add({"distribution", "pytorchxla needs Training Compiler's image",
              "add `compiler_config: {}`, or give image_uri and `runner: sortie`"});
}

void parameter_server_uses_its_gpus(const TrainingJobSpec& spec, Report& report) {
  const std::string type = distributed_type(spec);
  const auto* instance = catalog::find_instance(type);
  if (!is_on(spec, "parameter_server") || !catalog::family_of(type).starts_with('p') ||
      (instance != nullptr && instance->gpus == 1))
    return;
  report.add({"distribution", "parameter_server starts one process on each node, however many GPUs it has",
              "use `distribution: torchrun`"});
}

bool compiles_for_xla(const TrainingJobSpec& spec) { return is_at_least(spec.image_pytorch, "1.11"); }

void compiler_is_possible(const TrainingJobSpec& spec, Report& report) {
  if (!spec.framework.has_compiler()) return;
  const Strings families{"p3", "p3dn", "g4dn", "p4d", "g5"};
  if (spec.job.instance_type && !std::ranges::contains(families, catalog::family_of(spec.instance_type))) {
    report.add(
        {"instance_type", "Training Compiler does not run on this family", "use one of " + join(families, ", ")});
  }
  if (spec.job.image_uri)
    report.add({"image_uri", "Training Compiler runs only in its own images",
                "give the versions in its place, or leave compiler_config out"});
  if (!spec.estimator.instance_groups.empty())
    report.add({"instance_groups", "Training Compiler does not run on instance groups",
                "give instance_type and instance_count"});
  if (settings_of(spec).contains("smdistributed") || (compiles_for_xla(spec) && has_other_than(spec, "pytorchxla"))) {
    report.add({"distribution", "Training Compiler does not work with this distribution",
                compiles_for_xla(spec) ? "write `distribution: xla`" : "write `distribution: mpi`"});
  }
  if (is_on(spec, "pytorchxla") && !spec.image.empty() && !spec.job.image_uri && !compiles_for_xla(spec)) {
    report.add(
        {"distribution", "pytorchxla needs PyTorch 1.11 or later", "use such a version, or another distribution"});
  }
}

void compiler_runs_at_full_speed(const TrainingJobSpec& spec, Report& report) {
  if (!spec.framework.has_compiler()) return;
  if (spec.framework.compiler_config["debug"].boolean())
    report.add({"compiler_config.debug", "the compiler's detailed log slows training", "turn it off for real runs"});
  if (has_profiler(spec) || spec.estimator.debugger_hook_config.size() > 0) {
    report.add({"compiler_config", "Debugger and Profiler make Training Compiler compile again and again",
                "set `debugger_hook_config: false` and `disable_profiler: true`"});
  }
  if (!compiles_for_xla(spec)) return;
  const Strings with_efa{"ml.g4dn.8xlarge", "ml.g4dn.12xlarge", "ml.g5.48xlarge", "ml.p3dn.24xlarge",
                         "ml.p4d.24xlarge"};
  if (is_on(spec, "pytorchxla") && !std::ranges::contains(with_efa, spec.instance_type)) {
    report.add({"instance_type", "pytorchxla is slow between nodes without EFA", "use one of " + join(with_efa, ", ")});
  }
  if (spec.job.instance_count > 1 && spec.job.distribution.launcher == Launcher::none) {
    report.add({"instance_count", "without a distribution each node trains alone", "add `distribution: xla`"});
  }
}

constexpr std::array distribution_rules{
    SpecRule{"distribution.several", Severity::error, has_one_library},
    SpecRule{"distribution.not-in-image", Severity::error, library_is_in_the_image},
    SpecRule{"distribution.model-parallel", Severity::error, model_parallel_is_valid},
    SpecRule{"distribution.trainium", Severity::error, trainium_uses_torchrun},
    SpecRule{"distribution.needs-compiler", Severity::error, xla_has_the_compiler},
    SpecRule{"distribution.idle-gpus", Severity::warning, parameter_server_uses_its_gpus},
    SpecRule{"compiler.unsupported", Severity::error, compiler_is_possible},
    SpecRule{"compiler.slow", Severity::warning, compiler_runs_at_full_speed},
};

}  // namespace

void check_distribution(const TrainingJobSpec& spec, Findings& findings) {
  rules::apply_rules(distribution_rules, findings, spec);
}

}  // namespace sortie::sagemaker
