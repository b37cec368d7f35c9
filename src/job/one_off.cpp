#include "job/one_off.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "core/base/files.hpp"
#include "core/base/process.hpp"
#include "core/config/source_text.hpp"
#include "job/placeholders.hpp"
#include "job/python_command.hpp"

namespace sortie::job {
namespace {

constexpr std::string_view implied_source = "<working folder>";

/// What a layer may say about a program of its own, and must not apply to the one that was typed.
constexpr std::array keys_of_another_program{"entry_point", "entry_point_on_nodes", "module",
                                             "command",     "working_dir",          "git_config"};

/// Each word with its place in the line that they make, for findings to quote.
Value::List placed_words(const Strings& words, const fs::path& folder) {
  const auto source =
      std::make_shared<const Source>("<command line>", replace_all(shell_words(words), "\n", " "), folder);
  config::require_utf8({.source = source, .text = source->text});
  Value::List placed;
  int column = 1;
  for (const auto& word : words) {
    const int width = static_cast<int>(character_count(shell_word(word)));
    placed.emplace_back(word).place({source, 1, column, width});
    column += width + 1;
  }
  return placed;
}

Value placed_at(const Value& word, Value value) {
  value.place(word.position());
  return value;
}

Value list_of_words(std::span<const Value> words) {
  return words.empty() ? Value() : placed_at(words.front(), Value::List(words.begin(), words.end()));
}

void set_typed(Value& map, std::string key, Value value) {
  const Position position = value.position();
  map.set({.key = std::move(key), .value = std::move(value), .position = position});
}

bool is_regular(const fs::path& path) {
  std::error_code unreachable;
  return fs::is_regular_file(path, unreachable);
}

bool is_script(const fs::path& path) {
  const std::string extension = lower(path.extension().native());
  if (std::ranges::contains(std::array{".py", ".sh", ".bash", ".sbatch", ".slurm"}, extension)) return true;
  if (std::ranges::contains(std::array{".yaml", ".yml", ".json"}, extension)) return false;
  if (!is_regular(path) || ::access(path.c_str(), R_OK) != 0) return false;
  // A job file may start with `#!/usr/bin/env -S sortie run`.
  const std::string start = read_range(path, 0, 256);
  return start.starts_with("#!") && !start.substr(0, start.find('\n')).contains(" sortie run");
}

/// Relative to the working folder. A shell's `$PWD` may reach that through a link.
fs::path from_here(const fs::path& path) {
  if (path.is_relative()) return path.lexically_normal();
  std::error_code unreachable;
  return (fs::weakly_canonical(path.parent_path(), unreachable) / path.filename())
      .lexically_proximate(fs::current_path());
}

bool leads_out(const fs::path& relative) { return *relative.begin() == ".."; }

Origin one_off_in(const fs::path& folder) {
  Origin origin{.file = Value::map(), .path = folder / ""};
  for (const char* key : keys_of_another_program) origin.program.set(key, {});
  Value source_dir = ".";
  source_dir.place({.source = std::make_shared<const Source>(std::string(implied_source), "", folder)});
  set_typed(origin.program, "source_dir", std::move(source_dir));
  set_typed(origin.program, "code_on_pythonpath", false);  // It imports what the typed command would.
  return origin;
}

/// The code is the working folder, or the script's own when it lies elsewhere.
Origin origin_of_script(const fs::path& script) {
  const fs::path relative = from_here(script);
  const bool is_elsewhere = leads_out(relative);
  const fs::path folder = is_elsewhere ? fs::weakly_canonical(fs::absolute(script).parent_path()) : fs::current_path();
  Origin origin = one_off_in(folder);
  const std::string name = is_elsewhere ? script.filename() : relative;
  set_typed(origin.program, "entry_point", placed_words({name}, folder).front());
  return origin;
}

void set_variable(Value& program, std::string name, Value value) {
  if (!program.contains("environment")) set_typed(program, "environment", placed_at(value, Value::map()));
  set_typed(program.slot("environment"), std::move(name), std::move(value));
}

/// Takes `NAME=VALUE` off the front, as a shell does.
void take_variables(std::span<const Value>& words, Value& program) {
  for (; words.size() > 1; words = words.subspan(1)) {
    const std::string& word = words.front().text();
    const auto equals = word.find('=');
    if (equals == 0 || equals == std::string::npos || !is_made_of_alnum(word.substr(0, equals), "_")) return;
    set_variable(program, word.substr(0, equals), placed_at(words.front(), word.substr(equals + 1)));
  }
}

void set_python_program(const PythonCommand& python, std::span<const Value> words, Value& program) {
  if (const fs::path interpreter = python.interpreter; !interpreter.empty()) {
    const fs::path named = interpreter.has_parent_path() ? fs::absolute(interpreter).lexically_normal() : interpreter;
    set_typed(program, "python", placed_at(words.front(), named.string()));
  }
  for (const auto& [name, value] : python.variables) set_variable(program, name, placed_at(words.front(), value));
  const Value& word = words[python.word_count - 1];
  if (python.is_module) return set_typed(program, "module", placed_at(word, python.target));
  const fs::path script = from_here(python.target);
  set_typed(program, "entry_point", placed_at(word, leads_out(script) ? python.target : script.string()));
}

Origin origin_of_command(const Strings& typed) {
  Origin origin = one_off_in(fs::current_path());
  origin.program.set("args", {});
  const Value::List all = placed_words(typed, fs::current_path());
  std::span<const Value> words = all;
  take_variables(words, origin.program);
  if (const auto python = python_command(std::span(typed).last(words.size()))) {
    set_python_program(*python, words, origin.program);
    origin.words = list_of_words(words.subspan(python->word_count));
  } else {
    set_typed(origin.program, "command", list_of_words(words));
  }
  return origin;
}

void refuse_command_as_job(const Strings& leading) {
  const std::string& name = leading.front();
  if (std::error_code absent; leading.size() < 2 || fs::exists(name, absent) || !find_program(name)) return;
  throw input_error("cli.usage", fmt::format("{} is a program, not a job file", name),
                    "put -- before the command: -- " + shell_words(leading));
}

}  // namespace

Origin origin_of(Strings leading, const Strings& words) {
  std::error_code absent;
  const bool has_job = !leading.empty() && (!leading.front().contains('=') || fs::exists(leading.front(), absent));
  if (!has_job && words.empty()) {
    throw input_error("cli.usage", "JOB is required, or a command after --",
                      "for example: sortie run job.yaml, or sortie run -- python train.py");
  }
  Origin origin;
  if (has_job) {
    refuse_command_as_job(leading);
    origin = is_script(leading.front()) ? origin_of_script(leading.front()) : read_origin(leading.front());
    origin.words = list_of_words(placed_words(words, fs::current_path()));
    leading.erase(leading.begin());
  } else {
    origin = origin_of_command(words);
  }
  origin.program = unresolved(std::move(origin.program));
  origin.overrides = std::move(leading);
  return origin;
}

bool is_one_off(const Origin& origin) { return origin.path.native().ends_with('/'); }

bool is_implied(const Value& source_dir) {
  const auto& source = source_dir.position().source;
  return source && source->name == implied_source;
}

}  // namespace sortie::job
