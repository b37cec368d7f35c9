#include <fmt/format.h>

#include "core/base/environment.hpp"
#include "core/base/error.hpp"
#include "job/name.hpp"
#include "job/node/git_keys.hpp"
#include "prepare/recipe/steps.hpp"

namespace sortie::recipe {
namespace {

namespace fs = std::filesystem;

Error no_script(const Subject& subject) {
  const bool by_model_type = subject.route.family == "adapter";
  const std::string& type = subject.recipe.at("model.model_type").text();
  constexpr std::string_view own = "to run a script of your own, set entry_point";
  if (!by_model_type) {
    return input_error(
        {.code = "recipe.no-script",
         .key = "training_recipe",
         .message = fmt::format("the recipe reads as one for {}, whose script is chosen by its name in the collection",
                                title_of(subject.route.family)),
         .hint = fmt::format("{}; else set run.model_type in the recipe, recipe_path or git.entry_script", own)});
  }
  return input_error({.code = "recipe.no-script",
                      .key = "recipe.model.model_type",
                      .message = type.empty() ? "the model type chooses the script, and the recipe has none"
                                              : "no script is known for the model type " + type,
                      .hint = fmt::format("the adapter has llama, mistral, mixtral, deepseek and gpt_oss, and with "
                                          "`run.model_type: hf` any Hugging Face model; {}",
                                          own)});
}

std::optional<remote::Repository> repository_of(const Subject& subject, Findings& findings) {
  const Value& git = subject.job.document["git"];
  const Value& usual = subject.row["repository"];
  if (git.contains("folder") || (!git.contains("repo") && (usual.is_null() || git["use_default"] == Value(false))))
    return std::nullopt;
  remote::Repository otherwise{.address = usual["address"].text(), .ref = usual["ref"].text()};
  if (const auto other = variable(usual["variable"].text()))
    otherwise.address = other->contains(':') ? *other : fs::absolute(*other).string();
  return node::read_repository(subject.job, "git", std::move(otherwise), findings);
}

void report_unused(const Value& git, std::initializer_list<const char*> keys, std::string_view reason,
                   Findings& findings) {
  for (const char* key : keys) {
    if (!git.contains(key) || git[key] == Value(false)) continue;
    findings.push_back({.severity = Severity::warning,
                        .code = "recipe.unused-key",
                        .key = fmt::format("git.{}", key),
                        .message = fmt::format("not used: {}", reason),
                        .hint = "leave it out"});
  }
}

/// Sets which code is sent, and returns the script's path within it.
std::string pack(const Subject& subject, const std::string& script, node::RepositoryCode& code) {
  const Value& git = subject.job.document["git"];
  const std::string& manner = subject.row["pack"].text();
  const bool whole =
      script.empty() || manner.empty() || git["update_adapter"].boolean() || git.contains("entry_script");
  const fs::path path = script;
  if (manner == "content" && !script.empty()) {
    code.paths = {{path.parent_path(), ""}};
    return path.filename();
  }
  if (manner == "script" && !whole) {
    code.paths = {{script, path.filename()}};
    return path.filename();
  }
  const std::string folder = whole ? "" : path.parent_path();
  code.paths = {{folder, folder}};
  return script;
}

void use_folder_on_nodes(const Subject& subject, Program& program, Findings& findings) {
  const std::string& folder = subject.job.document["git"]["folder"].text();
  const std::string& saved_as = subject.row["saved_as"].text();
  program.keys.set("working_dir", folder);
  if (!folder.starts_with('/'))
    findings.push_back({.code = "recipe.bad-folder",
                        .key = "git.folder",
                        .message = "this is a folder on the nodes, so it must be absolute",
                        .hint = "for a repository on this machine, use git.repo"});
  if (!saved_as.starts_with('/') && saved_as.contains('/')) {
    findings.push_back({.code = "recipe.bad-folder",
                        .key = "git.folder",
                        .message = "this script reads the recipe from its own folder, which Sortie does not write to",
                        .hint = "use git.repo, whose files travel with the job"});
  }
}

}  // namespace

Program choose_program(const Subject& subject, Findings& findings) {
  const Value& git = subject.job.document["git"];
  const Value& row = subject.row;
  const bool is_jobs_own =
      job::names_a_program(subject.job) && (subject.route.family == "own" || !subject.on_sagemaker());
  if (is_jobs_own || subject.is_channel_form()) {
    report_unused(git, {"repo", "branch", "commit", "folder", "entry_script", "entry_module", "update_adapter"},
                  is_jobs_own ? "the job names its own program" : "the image's own entry point runs", findings);
    return {.is_the_jobs_own = is_jobs_own};
  }

  const bool is_chosen = git.contains("entry_script") || git.contains("entry_module");
  const std::string module = (is_chosen ? git["entry_module"] : row["module"]).text();
  std::string script = (is_chosen                 ? git["entry_script"]
                        : row.contains("scripts") ? row["scripts"][subject.route.variant]
                                                  : row["script"])
                           .text();
  if (!is_chosen && row.contains("scripts") && script.empty()) throw no_script(subject);
  if (!module.empty() && !script.empty()) {
    report_unused(git, {"entry_script"}, "git.entry_module takes its place", findings);
    script.clear();
  }
  Program program;
  auto repository = script.empty() && module.empty() ? std::nullopt : repository_of(subject, findings);
  if (repository) {
    program.repository = {.repository = std::move(*repository),
                          .key = git.contains("repo") || is_chosen ? "git" : "training_recipe"};
    const bool is_inside = !script.empty() && !script.starts_with('/');
    const auto packed = pack(subject, is_inside ? node::path_in_repository(script, "git.entry_script", findings) : "",
                             *program.repository);
    if (is_inside) program.repository->entry_point = script = packed;
  } else {
    report_unused(git, {"repo", "branch", "commit", "update_adapter"}, "no repository is fetched", findings);
  }
  if (!module.empty()) program.keys.set("module", module);
  if (!script.empty()) program.keys.set("entry_point", script);
  const bool travels = program.repository || ((subject.job.source_dir || subject.job.document.contains("git_config")) &&
                                              !git.contains("folder"));
  if (script.starts_with('/') || (!script.empty() && !travels)) program.keys.set("entry_point_on_nodes", true);
  if (git.contains("folder") && program.keys.size() > 0) use_folder_on_nodes(subject, program, findings);
  return program;
}

}  // namespace sortie::recipe
