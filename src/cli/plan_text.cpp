#include "cli/plan_text.hpp"

#include <fmt/format.h>

#include "cli/console.hpp"
#include "cli/job_commands.hpp"
#include "core/config/json.hpp"
#include "core/config/yaml_writer.hpp"

namespace sortie::cli {
namespace {

/// The rows for what the job takes from elsewhere.
void add_repository_and_recipe(const prepare::Prepared& prepared, Named<std::string>& rows) {
  if (const auto& code = prepared.gathered.repository) {
    remote::Repository shown = code->repository;
    if (code->checkout) shown.commit = code->checkout->commit;
    rows.emplace_back("repository",
                      describe(shown) + (code->checkout ? "" : "; not fetched yet, so not among the files"));
  }
  if (const auto& job = prepared.expanded.recipe) {
    rows.emplace_back("recipe",
                      fmt::format("{}, for {}", job->recipe().source().title, recipe::title_of(job->route().family)));
  }
  if (const Strings& lines = prepared.planned.assessment.lines; !lines.empty())
    rows.emplace_back("estimate", join(lines, "\n"));
}

Named<std::string> summary_of(const prepare::Prepared& prepared) {
  const Job& job = prepared.job();
  const Value node = node::to_value(prepared.plan().node);
  const node::Code& code = prepared.facts().code;

  std::string nodes = std::to_string(prepared.plan().node.count);
  if (job.distribution.launcher != Launcher::none)
    nodes += fmt::format(", under {}", job::name_of(job.distribution.launcher));
  Named<std::string> rows{{"name", prepared.plan().name}, {"back end", job.backend}, {"nodes", nodes}};
  rows.append_range(prepared.plan().summary);
  if (node["image"].is_text()) rows.emplace_back("image", node["image"].text());
  rows.emplace_back("runs", program_text(node, job.module.has_value()));
  for (const auto& line : job.setup) rows.emplace_back("setup", trim(line));
  for (const auto& variable : node["env"].entries())
    rows.emplace_back("variable", variable.key + "=" + shell_word(variable.value.text()));
  for (const auto& [name, secret] : job.secrets) rows.emplace_back("secret", name);
  for (const auto& [name, path] : prepared.facts().folders.channels) rows.emplace_back("input", name + " at " + path);
  if (code.archive_uri) rows.emplace_back("code", *code.archive_uri);
  if (!code.manifest.files.empty()) {
    rows.emplace_back("code", fmt::format("{}, {}, digest {}", counted(code.manifest.files.size(), "file"),
                                          human_bytes(code.manifest.bytes), code.manifest.digest));
  }
  add_repository_and_recipe(prepared, rows);
  const auto limit = job.max_run ? job.max_run : prepared.gathered.billing.default_max_run;
  rows.emplace_back("time limit", limit ? human(*limit) : "none of Sortie's");
  return rows;
}

std::string processes_text(const Value& processes) {
  std::string text;
  for (const Value& process : processes.items()) {
    Strings words;
    for (const auto& variable : process["variables"].entries())
      words.push_back(variable.key + "=" + shell_word(variable.value.text()));
    words.push_back(shell_words(process["argv"].texts()));
    text += fmt::format("# {}\n{}\n", process["host"].text(), join(words, " "));
  }
  return text;
}

/// A ConfigMap's base64 is no use to a reader. `--json` has it.
std::string object_text(const Value& object) {
  if (object["binaryData"].size() == 0) return config::to_yaml(object, config::Interpolations::keep);
  Value sizes;
  for (const auto& file : object["binaryData"].entries())
    sizes.set(file.key, fmt::format("({})", human_bytes(file.value.text().size() / 4 * 3)));
  Value shown;
  for (const auto& entry : object.entries()) shown.set(entry.key, entry.key == "binaryData" ? sizes : entry.value);
  return config::to_yaml(shown, config::Interpolations::keep);
}

/// Each in the form in which its engine's users read it.
std::string sent_body(const Value::Entry& sent) {
  if (sent.value.is_text()) return sent.value.text();
  if (sent.key == "processes") return processes_text(sent.value);
  if (!sent.value.is_list()) return config::to_json(sent.value, config::JsonStyle::pretty) + "\n";
  Strings documents;
  for (const Value& object : sent.value.items()) documents.push_back(object_text(object));
  return join(documents, "---\n");
}

}  // namespace

std::string program_text(const Value& node, bool is_module) {
  std::string program = node["entry_point"].is_text() ? shell_word(node["entry_point"].text()) : "(the image's own)";
  for (const auto& argument : node["args"].items()) program += " " + shell_word(argument.text());
  return (is_module ? "-m " : "") + program;
}

std::string sent_text(const Value::Entry& sent) {
  return fmt::format("\n{}\n{}", Console::paint(sent.key + ":", Colour::bold, Stream::out), sent_body(sent));
}

std::string plan_text(const prepare::Prepared& prepared) {
  std::string text;
  for (const auto& [label, value] : summary_of(prepared)) {
    text += Console::paint(fmt::format("{:<11}", label), Colour::bold, Stream::out) + " " +
            replace_all(value, "\n", "\n            ") + "\n";
  }
  for (const auto& sent : prepared.plan().sent.entries()) text += sent_text(sent);
  return text;
}

}  // namespace sortie::cli
