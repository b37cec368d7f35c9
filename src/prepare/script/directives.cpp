#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/config/path.hpp"
#include "core/config/python_text.hpp"
#include "prepare/script/checks.hpp"

namespace sortie::script {
namespace {

/// An option of sbatch(1). One that has no row goes under `slurm.sbatch`.
struct Directive {
  enum class Fit {
    equal,    ///< the key takes the option's value
    set,      ///< the key stands for it, with a value of another form
    nothing,  ///< no value of the key does quite the same
  };

  std::string_view name;
  char letter;
  std::string_view key;
  Fit fit = Fit::equal;
  std::string_view advice;  ///< in place of "set KEY: VALUE"
};

using enum Directive::Fit;
constexpr std::string_view ranks_advice =
    "set processes_per_host and `distribution: torchrun` with a Python entry point; a shell script starts once on each "
    "node";
constexpr std::string_view logs_advice = "the logs lie below slurm.workdir, and `sortie logs` shows them";
constexpr auto directives = std::to_array<Directive>({
    {"nodes", 'N', "instance_count"},
    {"job-name", 'J', "job_name"},
    {"time", 't', "slurm.time", set},
    {"ntasks", 'n', "processes_per_host", nothing, ranks_advice},
    {"ntasks-per-node", 0, "processes_per_host", nothing, ranks_advice},
    {"array", 'a', "sweep", nothing, "list the jobs under sweep"},
    {"export", 0, "environment", set, "set the variables under environment"},
    {"chdir", 'D', "working_dir"},
    {"output", 'o', "slurm.workdir", nothing, logs_advice},
    {"error", 'e', "slurm.split_stderr", set, "set `slurm.split_stderr: true`"},
    {"open-mode", 0, "slurm.workdir", nothing, logs_advice},
    {"no-requeue", 0, "slurm.requeue", set, "set `slurm.requeue: false`"},
    {"requeue", 0, "slurm.requeue"},
    {"gpus", 'G', "slurm.gpus_per_node", set, "set slurm.gpus_per_node to the number on each node"},
    {"gpus-per-task", 0, "slurm.gpus_per_node", set, "set slurm.gpus_per_node to the number on each node"},
    {"gpus-per-node", 0, "slurm.gpus_per_node"},
    {"partition", 'p', "slurm.partition"},
    {"account", 'A', "slurm.account"},
    {"qos", 'q', "slurm.qos"},
    {"reservation", 0, "slurm.reservation"},
    {"constraint", 'C', "slurm.constraint"},
    {"nodelist", 'w', "slurm.nodelist"},
    {"exclude", 'x', "slurm.exclude"},
    {"cpus-per-task", 'c', "slurm.cpus_per_task"},
    {"mem", 0, "slurm.mem"},
    {"gres", 0, "slurm.gres"},
    {"dependency", 'd', "slurm.dependency"},
    {"exclusive", 0, "slurm.exclusive"},
    {"begin", 'b', "slurm.sbatch.begin"},
    {"clusters", 'M', "slurm.sbatch.clusters"},
    {"licenses", 'L', "slurm.sbatch.licenses"},
    {"hold", 'H', "slurm.sbatch.hold"},
});

/// Split as sbatch does: quotes group, and `#` starts a comment.
Strings directive_words(std::string_view line) {
  Strings words(1);
  char quote = 0;
  for (const char c : line) {
    if (quote == 0 && c == '#') break;
    if (c == quote || (quote == 0 && (c == '"' || c == '\''))) {
      quote = quote == 0 ? c : '\0';
    } else if (quote == 0 && (c == ' ' || c == '\t')) {
      words.emplace_back();
    } else {
      words.back() += c;
    }
  }
  std::erase(words, "");
  return words;
}

/// By long name where the letter is known. A bare flag has the value `true`.
Named<std::string> options_in(std::string_view line) {
  Named<std::string> options;
  for (const std::string& word : directive_words(line)) {
    if (word.starts_with("--")) {
      const auto equals = word.find('=');
      options.emplace_back(word.substr(0, equals).substr(2),
                           equals == std::string::npos ? "true" : word.substr(equals + 1));
    } else if (word.size() > 1 && word[0] == '-') {
      const auto* row = std::ranges::find(directives, word[1], &Directive::letter);
      options.emplace_back(row != directives.end() ? row->name : "LONG-NAME",
                           word.size() > 2 ? word.substr(2) : "true");
    } else if (!options.empty()) {
      options.back().second = word;
    }
  }
  return options;
}

bool says_the_same(const Value& given, const std::string& value) {
  return !given.is_null() && (lower(config::python_str(given)) == lower(value) || given.spelling() == value);
}

bool is_honoured(const Job& job, const Directive& row, const std::string& value) {
  const bool is_on_slurm = job.backend == "slurm";
  if (row.name == "nodes" || row.name == "ntasks") return value == std::to_string(job.instance_count);
  if (row.name == "ntasks-per-node" && value == "1") return true;
  if (row.name == "export" && upper(value) == "ALL") return true;
  if (row.name == "time" && job.max_run) return true;
  if (!is_on_slurm && row.key.starts_with("slurm.")) return false;
  if (row.name == "requeue") return job.document["slurm"]["requeue"] != Value(false);
  const auto is_passed_on = [&](const Value::Entry& each) {
    const std::string name = replace_all(each.key, "_", "-");
    return (name == row.name || name == fmt::format("--{}", row.name)) && says_the_same(each.value, value);
  };
  if (is_on_slurm && std::ranges::any_of(job.document["slurm"]["sbatch"].entries(), is_passed_on)) return true;
  const Value& given = config::lookup(job.document, row.key);
  return row.fit == equal ? says_the_same(given, value) : row.fit == set && !given.is_null();
}

}  // namespace

void check_directives(const Job& job, const std::shared_ptr<const Source>& script, Findings& findings) {
  constexpr std::string_view mark = "#SBATCH";
  Finding elsewhere{.severity = Severity::note, .code = "script.sbatch-ignored"};
  Strings slurm_keys;
  int number = 0;
  for (const std::string& line : split(script->text, '\n')) {
    ++number;
    // sbatch itself reads no further than the first command.
    if (!trim(line).empty() && !trim(line).starts_with('#')) break;
    if (!line.starts_with(mark)) continue;
    const Position position{script, number, 1, static_cast<int>(character_count(trim(line)))};
    for (const auto& [name, value] : options_in(std::string_view(line).substr(mark.size()))) {
      const std::string other_key = "slurm.sbatch." + name;
      const auto* known = std::ranges::find(directives, name, &Directive::name);
      const Directive row = known != directives.end() ? *known : Directive{name, 0, other_key};
      if (is_honoured(job, row, value)) continue;
      if (job.backend != "slurm" && row.key.starts_with("slurm.")) {
        if (slurm_keys.empty()) elsewhere.position = position;
        if (!std::ranges::contains(slurm_keys, row.key)) slurm_keys.emplace_back(row.key);
        continue;
      }
      findings.push_back(
          {.severity = Severity::warning,
           .code = "script.sbatch-ignored",
           .message = fmt::format("#SBATCH --{} has no effect in a job's script; the key for it is {}", name, row.key),
           .hint = row.advice.empty() ? fmt::format("set `{}: {}`", row.key, value) : std::string(row.advice),
           .position = position});
    }
  }
  if (slurm_keys.empty()) return;
  elsewhere.message =
      "#SBATCH lines have no effect in a job's script; on Slurm, the keys for these are " + join(slurm_keys, ", ");
  findings.push_back(std::move(elsewhere));
}

}  // namespace sortie::script
