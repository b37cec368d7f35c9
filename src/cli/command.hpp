#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/text.hpp"

namespace sortie::cli {

class Console;

enum class Exit { fine = 0, job_failed = 1, bad_input = 2, outside_failure = 3, interrupted = 130 };

struct Parameter {
  enum class Takes { nothing, one, one_required, many };

  std::string name;  ///< `--on`, or `JOB` for one that goes by position
  Takes takes = Takes::nothing;
  std::string help;
  std::string value_name;  ///< NAME in `--on NAME`
  std::string short_name;  ///< `-f`
};

/// What was given, by `Parameter::name`.
class Arguments {
 public:
  void add(const std::string& name, Strings values) { given_[name] = std::move(values); }

  [[nodiscard]] bool has(const std::string& name) const { return given_.contains(name); }
  [[nodiscard]] Strings all(const std::string& name) const { return has(name) ? given_.at(name) : Strings{}; }
  [[nodiscard]] std::optional<std::string> one(const std::string& name) const {
    return has(name) ? std::optional(given_.at(name).back()) : std::nullopt;
  }

 private:
  std::map<std::string, Strings> given_;
};

/// All that the parser and `--help` know of a command. Every command also takes `--json`.
struct CommandSpec {
  std::string name;     ///< one word, or two for a command in a group: `recipes list`
  std::string summary;  ///< empty hides it
  std::string example;
  std::vector<Parameter> parameters;
  Exit (*run)(const Arguments&, Console&) = nullptr;
  /// When set, words that no parameter takes are no mistake, and are handed over in order under this name.
  std::string other_words;
  std::string topic = "other";  ///< its heading in `--help`, which `all_commands` sets
};

/// In the order of `sortie --help`.
std::vector<CommandSpec> all_commands();

}  // namespace sortie::cli
