#include "compat/hyperpod/translation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "aws/session.hpp"
#include "compat/hyperpod/job_keys.hpp"
#include "core/base/error.hpp"
#include "core/config/merge.hpp"
#include "core/config/path.hpp"
#include "core/config/resolve.hpp"
#include "job/exposed_secrets.hpp"
#include "job/node/git_keys.hpp"
#include "job/placeholders.hpp"
#include "job/rules/rules.hpp"
#include "prepare/recipe/tokens.hpp"

namespace sortie::hyperpod {
namespace {

namespace fs = std::filesystem;
using Kind = Value::Kind;

struct ClusterType {
  std::string_view name;
  std::string_view backend;
  void (*translate)(Settings&, const Workload&);
};

constexpr std::array cluster_types{
    ClusterType{"slurm", "slurm", translate_slurm},
    ClusterType{"bcm", "slurm", translate_slurm},
    ClusterType{"k8s", "kubernetes", translate_kubernetes},
    ClusterType{"sm_jobs", "sagemaker", translate_sagemaker},
};

constexpr std::string_view role_placeholder = "CALLERS-ROLE";
// No key of the launcher's can have this name.
constexpr std::string_view run_of_recipe = "recipes run";

const ClusterType* find_cluster_type(const Value& name) {
  const auto* found = std::ranges::find(cluster_types, name.text(), &ClusterType::name);
  return found == cluster_types.end() ? nullptr : found;
}

const ClusterType& take_cluster_type(Settings& settings, const Composition& composition, bool is_custom_script) {
  const std::string key = is_custom_script ? "cluster.cluster_type" : "cluster_type";
  const Value name = settings.take(key);
  const auto refusal = [&](std::string message, std::string hint) {
    return input_error({.code = "hyperpod.bad-cluster-type",
                        .key = key,
                        .message = std::move(message),
                        .hint = std::move(hint),
                        .position = name.position()});
  };
  const ClusterType* type = find_cluster_type(name);
  if (type == nullptr) throw refusal("this names no kind of cluster", "write slurm, k8s or sm_jobs");
  if (is_custom_script && type->backend == "sagemaker")
    throw refusal("the launcher runs no custom script on SageMaker", "write a job file; `sortie init` starts one");
  if (const ClusterType* chosen = find_cluster_type(composition.choices["cluster"]);
      chosen != nullptr && chosen->backend != type->backend) {
    throw refusal(fmt::format("this is {}, but cluster is {}", type->name, chosen->name),
                  fmt::format("write cluster_type={} or cluster={}", chosen->name, type->name));
  }
  return *type;
}

/// All but the recipe, which the job resolves itself.
Value resolve_settings(const Composition& composition, Findings& findings) {
  Value tree = composition.tree;
  tree.erase("hydra");
  if (!composition.recipe.is_null()) {
    tree.set("training", "${recipes}");
    for (const char* key : {"name", "time_limit"})
      tree.slot(run_of_recipe).set(key, fmt::format("${{oc.select:recipes.run.{},null}}", key));
  }
  const auto call = [&](std::string_view name, std::span<const Value> arguments) -> std::optional<Value> {
    if (name != "hydra" || arguments.size() != 1) return std::nullopt;
    const Value runtime = Value::map({{"choices", composition.choices}, {"cwd", fs::current_path().string()}});
    const Value found = config::lookup(Value::map({{"runtime", runtime}}), arguments.front().text());
    return found.is_null() ? std::nullopt : std::optional(found);
  };
  Value resolved =
      config::resolve(tree, findings, {.provide = job::placeholder, .call = call, .deferred = {"recipes", "training"}});
  if (!composition.recipe.is_null()) {
    resolved.erase("recipes");
    resolved.erase("training");
  }
  if (const Value folder = resolved["base_results_dir"]; !folder.text().empty())
    resolved.set("base_results_dir", placed_at(folder, fs::absolute(folder.text()).string()));
  return resolved;
}

void add_environment(Settings& settings, Translation& translation) {
  for (const Value given = settings.take("env_vars", Kind::map); const auto& entry : given.entries()) {
    if (entry.value.is_text() && job::looks_secret(entry.key, entry.value.text())) {
      settings.job().slot("secrets").set(entry.key, Value::map());
      translation.secrets.emplace_back(entry.key, entry.value.text());
    } else {
      settings.job().slot("environment").set(entry);
    }
  }
}

void take_switches(Settings& settings, const Workload& workload, Translation& translation) {
  for (const std::string& key : {std::string("dry_run"), workload.cluster_key + ".slurm_create_submission_file_only"})
    translation.is_dry_run = settings.take(key, Kind::boolean).boolean() || translation.is_dry_run;
  if (const Value given = settings.take("launch_json", Kind::boolean); given.boolean()) {
    settings.report({.code = "hyperpod.unsupported",
                     .key = "launch_json",
                     .message = "Sortie writes no launch.json",
                     .hint = "use --plan --json, or --export",
                     .position = given.position()});
  }
  // The launcher does not read the first, and the second only repeats the recipe's name.
  if (!settings.peek("debug").boolean()) settings.take("debug");
  settings.take("training_config");
}

/// Escapes the values, which the job would otherwise resolve a second time. The recipe's are still unresolved.
Value as_job_file(Value job) {
  const Value overrides = job["recipe_overrides"];
  job = job::unresolved(std::move(job));
  job.set_if_given("recipe_overrides", overrides);
  return job;
}

void stop_at_errors(Findings& findings, const Value& tree, const Strings& allow) {
  findings = rules::finish_findings(std::move(findings), tree, allow);
  if (has_errors(findings)) throw Error(ErrorKind::input, findings);
}

}  // namespace

Translation translate(const Composition& composition, const Strings& allow) {
  Translation translation;
  const Value resolved = resolve_settings(composition, translation.findings);
  stop_at_errors(translation.findings, composition.tree, allow);
  const bool is_custom_script = resolved.contains("training_cfg");
  if (!is_custom_script && composition.recipe.is_null()) {
    throw input_error("hyperpod.missing-key", "the configuration has neither a recipe nor training_cfg",
                      "choose a recipe with recipes=NAME");
  }

  Settings settings(resolved, translation.findings);
  const ClusterType& type = take_cluster_type(settings, composition, is_custom_script);
  settings.put("backend", type.backend);
  const Value instance = settings.take(is_custom_script ? "cluster.instance_type" : "instance_type", Kind::text);
  if (instance.is_text()) settings.put("instance_type", placed_at(instance, lower(instance.text())));
  Workload workload{.run = settings.take(run_of_recipe),
                    .results_folder = settings.take("base_results_dir", Kind::text)};
  if (is_custom_script) {
    translate_custom_script(settings, type.backend == "slurm", workload);
  } else {
    translate_recipe(settings, composition, resolved, workload);
  }
  add_environment(settings, translation);
  take_switches(settings, workload, translation);
  type.translate(settings, workload);

  Value& job = settings.job();
  if (const Value own = settings.take("sortie", Kind::map); own.is_map()) config::merge(job, own);
  if (job["allow"].is_text()) job.set("allow", Value::list({job["allow"]}));
  for (const auto& code : allow) settings.append("allow", code);
  translation.waits = job["wait"].boolean();
  translation.needs_callers_role = type.backend == "sagemaker" && job["role"].is_null();
  if (translation.needs_callers_role) job.set("role", role_placeholder);
  settings.report_rest();
  stop_at_errors(translation.findings, composition.tree, allow);
  translation.job = as_job_file(std::move(job));
  return translation;
}

Value exported(const Translation& translation) {
  Value job = translation.job;
  for (const char* key : {"git", "git_config"}) {
    if (!node::remove_credentials(job, key).empty()) job.slot(key).set("token", "${oc.env:GIT_TOKEN}");
  }
  recipe::Tokens tokens;
  for (const char* key : {"recipe_overrides", "vars"}) {
    if (!job.contains(key)) continue;
    tokens.take_from(job.slot(key), false);
    tokens.conceal(job.slot(key));
  }
  if (translation.needs_callers_role) job.set("role", "???");
  return job;
}

Strings tokens_in(const Invocation& invocation) {
  Strings tokens;
  for (const auto& word : invocation.overrides) {
    const auto equals = word.find('=');
    if (equals == std::string::npos) continue;
    const std::string value = word.substr(equals + 1);
    if (!value.contains("${") && job::looks_secret(word.substr(0, equals), value)) tokens.push_back(value);
  }
  return tokens;
}

Strings tokens_in(const Composition& composition) {
  Strings tokens;
  for (const auto& section : composition.tree.entries()) {
    if (section.key == "recipes") continue;
    Value settings = Value::map({{section.key, section.value}});
    job::rewrite_texts(settings, [&](const std::string& text, const std::string& key) {
      if (!text.contains("${") && job::looks_secret(key, text)) tokens.push_back(text);
      return text;
    });
  }
  return tokens;
}

std::string callers_role(const Value& job, Progress& progress) {
  const std::string arn =
      aws::Session({.region = job["region"].text(), .profile = job["profile"].text()}, progress).identity().arn;
  // arn:aws:sts::ACCOUNT:assumed-role/NAME/SESSION
  if (const Strings parts = split(arn, '/'); parts.size() == 3 && parts[0].ends_with(":assumed-role")) return parts[1];
  throw input_error("hyperpod.no-role", fmt::format("the job runs as the caller's role, and {} is not one", arn),
                    "name a role with +sortie.role=NAME");
}

}  // namespace sortie::hyperpod
