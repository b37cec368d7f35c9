#include "cli/plan_text.hpp"

#include <fmt/format.h>

#include "cli/console.hpp"
#include "core/config/json.hpp"
#include "core/config/yaml_writer.hpp"
#include "job/distribution.hpp"

namespace sortie::cli {
namespace {

Named<std::string> summary_of(const prepare::Draft& draft) {
  const Job& job = draft.job();
  const Value node = node::to_value(draft.plan().node);
  const node::Code& code = draft.facts().code;

  std::string nodes = std::to_string(draft.plan().node.count);
  if (job.distribution.launcher != Launcher::none)
    nodes += fmt::format(", under {}", job::name_of(job.distribution.launcher));
  Named<std::string> rows{{"name", draft.plan().name}, {"back end", job.backend}, {"nodes", nodes}};
  rows.append_range(draft.plan().summary);
  if (node["image"].is_text()) rows.emplace_back("image", node["image"].text());
  std::string program = node["entry_point"].is_text() ? shell_word(node["entry_point"].text()) : "(the image's own)";
  for (const auto& argument : node["args"].items()) program += " " + shell_word(argument.text());
  rows.emplace_back("runs", (job.module ? "-m " : "") + program);
  for (const auto& line : job.setup) rows.emplace_back("setup", trim(line));
  for (const auto& variable : node["env"].entries())
    rows.emplace_back("variable", variable.key + "=" + shell_word(variable.value.text()));
  for (const auto& [name, secret] : job.secrets) rows.emplace_back("secret", name);
  for (const auto& [name, path] : draft.facts().folders.channels) rows.emplace_back("input", name + " at " + path);
  if (code.archive_uri) rows.emplace_back("code", *code.archive_uri);
  if (!code.manifest.files.empty()) {
    rows.emplace_back("code", fmt::format("{}, {}, digest {}", counted(code.manifest.files.size(), "file"),
                                          human_bytes(code.manifest.bytes), code.manifest.digest));
  }
  rows.append_range(draft.expansion().summary());
  const auto limit = job.max_run ? job.max_run : Engines::info(job.backend).billing(job).default_max_run;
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
std::string sent_text(const Value::Entry& sent) {
  if (sent.value.is_text()) return sent.value.text();
  if (sent.key == "processes") return processes_text(sent.value);
  if (!sent.value.is_list()) return config::to_json(sent.value, config::JsonStyle::pretty) + "\n";
  Strings documents;
  for (const Value& object : sent.value.items()) documents.push_back(object_text(object));
  return join(documents, "---\n");
}

}  // namespace

std::string plan_text(const prepare::Draft& draft) {
  std::string text;
  for (const auto& [label, value] : summary_of(draft)) {
    text += Console::paint(fmt::format("{:<11}", label), Colour::bold, Stream::out) + " " +
            replace_all(value, "\n", "\n            ") + "\n";
  }
  for (const auto& sent : draft.plan().sent.entries()) {
    text += fmt::format("\n{}\n", Console::paint(sent.key + ":", Colour::bold, Stream::out));
    text += sent_text(sent);
  }
  return text;
}

}  // namespace sortie::cli
