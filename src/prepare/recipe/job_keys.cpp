#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/config/json.hpp"
#include "core/config/merge.hpp"
#include "core/config/path.hpp"
#include "core/config/resolve.hpp"
#include "core/config/scalar.hpp"
#include "job/placeholders.hpp"
#include "prepare/recipe/steps.hpp"

namespace sortie::recipe {
namespace {

using Pair = std::pair<std::string_view, std::string_view>;

// A job key, and the recipe's key that gives it.
constexpr std::array pod_resources{Pair{"hugepages-2Mi", "resources.hugepages"}, Pair{"memory", "resources.memory"}};
constexpr std::array elastic_keys{Pair{"min_nodes", "min_nodes"},
                                  Pair{"max_nodes", "max_nodes"},
                                  Pair{"step", "replica_increment_step"},
                                  Pair{"scaling_timeout", "scaling_timeout"},
                                  Pair{"shutdown_timeout", "graceful_shutdown_timeout"},
                                  Pair{"faulty_timeout", "faulty_timeout"}};

bool is_set(const Value& value) { return value.is_text() ? !value.text().empty() : !value.is_null(); }

Value texts_of(const Value& value) { return value.is_text() ? Value::list({value}) : value; }

class KeyWriter {
 public:
  KeyWriter(const Subject& subject, const Program& program, Findings& findings)
      : subject_(subject), job_(subject.job), recipe_(subject.recipe), program_(program), findings_(findings) {}

  Value write() && {
    keys_ = config::resolve(subject_.row["keys"], findings_,
                            {.provide = [&](std::span<const std::string> steps) { return provide(steps); }});
    add_program();
    add_image();
    if (const Value& name = recipe_.at("run.name"); name.is_text() && job::readable(name) == name)
      keys_.set("base_job_name", name);
    if (subject_.route.family == "neuron") add_compile_step();
    if (subject_.is_channel_form()) add_channel_hyperparameters();
    if (!subject_.on_sagemaker()) add_for_clusters();
    if (job_.backend == "slurm") add_for_slurm();
    if (job_.backend == "kubernetes") add_for_kubernetes();
    if (is_elastic(recipe_) && job_.backend != "kubernetes") {
      report("recipe.not-elastic", "recipe.elastic_policy.is_elastic", "only Kubernetes can change the number of nodes",
             "set it to false");
    }
    if (is_set(recipe_.at("post_script")) && recipe_.at("post_script") != Value::list()) not_run("post_script");
    return std::move(keys_);
  }

 private:
  void report(std::string code, std::string key, std::string message, std::string hint,
              Severity severity = Severity::error) {
    findings_.push_back({severity, std::move(code), std::move(key), std::move(message), std::move(hint)});
  }

  void not_run(std::string_view key) {
    report("recipe.unused-key", fmt::format("recipe.{}", key), "these lines are not run",
           "put them in a script of your own, and name it as git.entry_script", Severity::warning);
  }

  Value required(const std::optional<std::string>& value, const std::string& key) {
    if (!value)
      report("recipe.missing-key", key, fmt::format("a recipe for {} needs this key", title_of(subject_.route.family)),
             "set " + key);
    return value.value_or("");
  }

  std::optional<Value> provide(std::span<const std::string> steps) {
    const std::string& name = steps.front();
    if (name == "recipe") {
      const Value& value = recipe_.at(join(steps.subspan(1), "."));
      return is_set(value) && !value.is_container() ? std::optional(value) : std::nullopt;
    }
    if (name == "recipe_folder") return recipe_folder();
    if (name == "region") return required(subject_.region, name);
    if (name == "instance_type") return required(job_.instance_type, name);
    if (name == "init_image") return init_image();
    return job::placeholder(steps);
  }

  // Hydra resolves its config path from the script's own folder.
  [[nodiscard]] Value recipe_folder() const {
    const std::string script =
        program_.is_the_jobs_own ? job_.document["entry_point"].text() : program_.keys["entry_point"].text();
    const bool stays =
        !job_.entry_point_on_nodes && !job_.working_dir && !program_.keys.contains("entry_point_on_nodes");
    return !script.empty() && !script.contains('/') && stays ? "." : job::placeholder_for_name("paths.code");
  }

  Value init_image() {
    const auto image = nova_init_image(recipe_, subject_.region.value_or(""));
    const auto& given = job_.document["kubernetes"]["init_containers"].items();
    if (!image && subject_.region &&
        std::ranges::none_of(given, [](const Value& each) { return each["name"].text() == "init"; })) {
      report("recipe.no-image", "kubernetes.init_containers",
             fmt::format("no init container of Nova's is known in {}", *subject_.region),
             "choose another region, or give one that is named init");
    }
    return image;
  }

  void add_program() {
    config::merge(keys_, program_.keys);
    const Value& named = program_.is_the_jobs_own ? job_.document : program_.keys;
    const bool is_python = named.contains("module") || named["entry_point"].text().ends_with(".py");
    if (!is_python) keys_.erase("distribution");
    if (!program_.is_the_images_own() || subject_.on_sagemaker()) return;
    keys_.erase("args");
    keys_.slot("kubernetes").set("start", "image");
    if (subject_.row.contains("without_program")) {
      report("recipe.image-starts", "training_recipe", subject_.row["without_program"].text(),
             "name the image's trainer as git.entry_module or git.entry_script to start it under torchrun",
             Severity::warning);
    }
  }

  void add_image() {
    const Value& image = subject_.row["image"];
    if (job_.image_uri || job_.document.contains("image")) return;
    if (is_set(recipe_.at("container"))) {
      keys_.set("image_uri", recipe_.at("container"));
      return;
    }
    if (image.is_null() || !subject_.abilities.own_machines) return;
    const auto uri =
        subject_.region ? default_image(image, recipe_, subject_.on_sagemaker(), *subject_.region) : std::nullopt;
    keys_.set_if_given("image_uri", uri);
    // On Slurm the nodes' own environment may have the trainer.
    if (uri || job_.backend == "slurm") return;
    report("recipe.no-image", "image_uri",
           subject_.region ? fmt::format("no image for this recipe is known in {}", *subject_.region)
                           : "the recipe's image depends on the region, and none is set",
           subject_.region ? "set image_uri, or choose another region" : "set region or image_uri");
  }

  void add_compile_step() {
    const Value& compile = recipe_.at("run.compile");
    if (compile.integer() == 1 || compile.text() == "1" || compile.boolean()) {
      keys_.slot("environment")
          .set(keys_["environment"].contains("COMPILE") ? "COMPILE" : "RUN_NEURON_PARALLEL_COMPILE", "1");
      report("recipe.compile-only", "recipe.run.compile", "this run only fills the compiler's cache",
             "train with a second run and recipe.run.compile=0", Severity::note);
    }
    // The cache must outlive the pod, for that second run.
    const auto& volumes = job_.document["kubernetes"]["volumes"].items();
    const auto claim = std::ranges::find_if(volumes, [](const Value& volume) { return volume.contains("claim"); });
    if (job_.backend == "kubernetes" && claim != volumes.end())
      keys_.slot("environment").set("NEURON_COMPILE_CACHE_URL", (*claim)["mount"].text() + "/neuron_cache");
  }

  // The SDK sends Nova's as bare text, and LLMFT's and verl's as JSON.
  void add_channel_hyperparameters() {
    if (keys_["hyperparameters"].contains("model_type")) return add_nova_hyperparameters();
    job::rewrite_texts(keys_.slot("hyperparameters"),
                       [](const std::string& text, const std::string&) { return config::to_json(Value(text)); });
  }

  void add_nova_hyperparameters() {
    Value& sent = keys_.slot("hyperparameters");
    const auto copy = [&](std::string_view name, std::string_view key) {
      if (is_set(recipe_.at(key))) sent.set(name, recipe_.at(key));
    };
    copy(recipe_.at("run.model_name_or_path").text().starts_with("s3://") ? "base_model_location" : "base_model",
         "run.model_name_or_path");
    copy("reward_lambda_arn", "run.reward_lambda_arn");
    if (recipe_.at("evaluation").size() > 0) copy("eval_lambda_arn", "processor.lambda_arn");
    if (subject_.route.family != "nova-distillation") return;
    copy("distillation_data", "training_config.distillation_data");
    sent.set("kms_key", recipe_.at("training_config.kms_key").text());
    sent.set_if_given("role_arn", job_.document["role"]);
    if (!job_.document["role"].text().starts_with("arn:"))
      report("recipe.missing-key", "role", "distillation passes the role on, so it needs its ARN",
             "write arn:aws:iam::ACCOUNT:role/NAME");
    if (recipe_.at("training_config.kms_key").is_null())
      report("recipe.missing-key", "recipe.training_config.kms_key", "distillation needs this key",
             "set it to a KMS key");
  }

  void add_for_clusters() {
    if (program_.is_the_images_own() || subject_.route.family == "own") return;
    if (const auto version = transformers_version(subject_);
        !version.empty() && (job_.image_uri || keys_.contains("image_uri")) && subject_.abilities.own_machines) {
      keys_.slot("setup").push(fmt::format("{} -m pip install transformers=={}", shell_word(job_.python), version));
    }
    for (const Value lines = texts_of(recipe_.at("pre_script")); const Value& line : lines.items())
      keys_.slot("setup").push(line);
    // As the HyperPod launcher sets them. Tensor parallelism overlaps its transfers only with one connection.
    const bool is_tensor_parallel = config::unquoted(recipe_.at("model.tensor_model_parallel_size")).integer() > 1;
    if (subject_.route.family == "checkpointless") return;
    if (job_.instance_count > 1) keys_.slot("environment").set("TORCH_DIST_INIT_BARRIER", "1");
    if (job_.instance_count > 1 || is_tensor_parallel)
      keys_.slot("environment").set("CUDA_DEVICE_MAX_CONNECTIONS", "1");
  }

  void add_for_slurm() {
    if (is_set(recipe_.at("run.time_limit"))) keys_.slot("slurm").set("time", recipe_.at("run.time_limit"));
    if (is_set(recipe_.at("run.dependency"))) keys_.slot("slurm").set("dependency", recipe_.at("run.dependency"));
  }

  void add_for_kubernetes() {
    for (const auto& [name, key] : pod_resources) {
      if (is_set(recipe_.at(key))) keys_.slot("kubernetes").slot("resources").set(name, recipe_.at(key));
    }
    if (job_.instance_type && !keys_["environment"].contains("INSTANCE_TYPE"))
      keys_.slot("environment").set("INSTANCE_TYPE", replace_all(*job_.instance_type, "ml.", ""));
    if (subject_.route.family == "verl-ray" && recipe_.at("training_config").contains("global_profiler")) {
      keys_.slot("environment").set("RAY_EXPERIMENTAL_NOSET_CUDA_VISIBLE_DEVICES", "1");
    }
    if (is_elastic(recipe_)) add_elastic_policy();
  }

  void add_elastic_policy() {
    const Value& policy = recipe_.at("elastic_policy");
    Value elastic = Value::map();
    for (const auto& [name, key] : elastic_keys) elastic.set_if_given(name, policy[key]);
    for (const auto& size : recipe_.at("scale_config").keys()) elastic.slot("sizes").push(size);
    if (elastic.contains("sizes")) {
      elastic.erase("step");
      // The operator picks the file that matches the current node count.
      std::erase_if(keys_.slot("args").mutable_items(),
                    [](const Value& word) { return word.text().starts_with("--config-name"); });
    }
    keys_.slot("kubernetes").set("elastic", std::move(elastic));
    keys_.slot("kubernetes").set("kind", "HyperPodPyTorchJob");
    if (config::unquoted(policy["use_graceful_shutdown"]) != Value(false))
      keys_.slot("environment").set("HYPERPOD_SIGNAL_COORDINATION", "distributed");
  }

  const Subject& subject_;
  const Job& job_;
  const Recipe& recipe_;
  const Program& program_;
  Findings& findings_;
  Value keys_;
};

}  // namespace

Value job_keys(const Subject& subject, const Program& program, Findings& findings) {
  return KeyWriter(subject, program, findings).write();
}

std::string transformers_version(const Subject& subject) {
  std::string version;
  for (const Value& pin : family_table(subject.route.family)["transformers"].items()) {
    if (subject.route.family != "own" && subject.recipe.at(pin["key"].text()) == pin["value"])
      version = pin["version"].text();
  }
  return version;
}

bool is_elastic(const Recipe& recipe) { return config::unquoted(recipe.at("elastic_policy.is_elastic")).boolean(); }

}  // namespace sortie::recipe
