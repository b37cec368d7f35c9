#include "cli/completion.hpp"

#include <algorithm>
#include <ranges>

#include "cli/about.hpp"
#include "cli/commands.hpp"
#include "core/base/environment.hpp"
#include "core/base/error.hpp"
#include "job/layers.hpp"
#include "job/one_off.hpp"
#include "prepare/engines.hpp"
#include "runs/deploy/keys.hpp"
#include "runs/record/store.hpp"

namespace sortie::cli {
namespace {

/// The words of a command line, unquoted. The last is the one being typed, and may be empty.
Strings words_of_line(std::string_view line) {
  Strings words{""};
  char quote = 0;
  bool in_word = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    if (quote == 0 && (c == ' ' || c == '\t' || c == '\n')) {
      if (std::exchange(in_word, false)) words.emplace_back();
    } else if (c == '\\' && quote != '\'') {
      ++at;
      if (at == line.size() || line[at] == '\n') continue;
      words.back() += line[at];
      in_word = true;
    } else if (c == quote || (quote == 0 && (c == '\'' || c == '"'))) {
      quote = quote == 0 ? c : '\0';
      in_word = true;
    } else {
      words.back() += c;
      in_word = true;
    }
  }
  return words;
}

/// The command and arguments before the cursor.
struct Typed {
  std::string job_file;
  std::string word;  ///< the one to complete
};

Completion run_choices(const Typed& typed) {
  constexpr std::size_t newest = 30;
  Completion choices{.words = {{"last", "This project's newest run"}}};
  Findings damaged;
  const auto all = runs::all(damaged);
  for (const Run& run : all | std::views::reverse) {
    if (choices.words.size() > newest) break;
    if (run.id.starts_with(typed.word) && runs::stands_alone(run)) choices.words.emplace_back(run.id, run.name);
  }
  return choices;
}

Completion target_choices(const Typed& typed) {
  Completion choices;
  const Strings engines = engine_names();
  for (const auto& name : engines) choices.words.emplace_back(name, "A back end");
  const fs::path file =
      typed.job_file.starts_with("~/") ? home_folder() / typed.job_file.substr(2) : fs::path(typed.job_file);
  try {
    std::error_code ignored;
    const bool is_file = file != "-" && fs::is_regular_file(file, ignored);
    const Value merged =
        job::merge_layers(is_file ? job::origin_of({file}, {}) : job::Origin{.file = Value::map()}, engines);
    for (const auto& target : merged["targets"].entries()) {
      if (!std::ranges::contains(engines, target.key)) choices.words.emplace_back(target.key, "A target");
    }
  } catch (const Error&) {
    return choices;  // A file's mistakes are for the command itself to report.
  }
  return choices;
}

Completion state_choices() {
  Completion choices;
  for (const auto& name : state_names()) choices.words.emplace_back(name, "");
  return choices;
}

/// The shape itself, or each of its alternatives.
std::vector<const job::Shape*> forms_of(const job::Shape& shape) {
  std::vector<const job::Shape*> forms{&shape};
  for (const auto& alternative : shape.alternatives) forms.append_range(forms_of(*alternative));
  return forms;
}

/// The forms that the value of a dotted key may take.
std::vector<const job::Shape*> forms_at(const job::Shape& root, std::span<const std::string> steps) {
  if (steps.empty()) return {&root};
  std::vector<const job::Shape*> forms;
  for (const job::Shape* parent : forms_at(root, steps.first(steps.size() - 1))) {
    if (parent->kind == job::Shape::Kind::map) forms.append_range(forms_of(*parent->element));
    for (const auto& field : parent->fields) {
      if (field.name == steps.back()) forms.append_range(forms_of(*field.shape));
    }
  }
  return forms;
}

Completion override_value_choices(const job::Shape& root, const std::string& key) {
  Completion choices;
  for (const job::Shape* form : forms_at(root, split(key, '.'))) {
    if (form->kind == job::Shape::Kind::path) choices.paths = Completion::Paths::files;
    for (const auto& choice : form->kind == job::Shape::Kind::boolean ? Strings{"true", "false"} : form->choices)
      choices.words.emplace_back(choice, "");
  }
  return choices;
}

Completion override_choices(const job::Shape& root, const Typed& typed) {
  if (typed.word.contains('=')) return override_value_choices(root, typed.word.substr(0, typed.word.find('=')));
  const auto dot = typed.word.rfind('.');
  const std::string parent = dot == std::string::npos ? "" : typed.word.substr(0, dot + 1);
  Completion choices;
  for (const job::Shape* form : forms_at(root, parent.empty() ? Strings{} : split(typed.word.substr(0, dot), '.'))) {
    for (const auto& field : form->fields) {
      for (const job::Shape* inner : forms_of(*field.shape)) {
        if (inner->kind == job::Shape::Kind::either) continue;
        const bool has_keys = inner->kind == job::Shape::Kind::record || inner->kind == job::Shape::Kind::map;
        choices.words.emplace_back(parent + field.name + (has_keys ? "." : "="), field.meaning);
      }
    }
  }
  return choices;
}

/// By the parameter's name, so a new command's JOB, RUN or DIR is completed like the others'.
Completion value_choices(const CommandSpec& command, const Parameter& parameter, const Typed& typed) {
  const auto is = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::contains(names, parameter.name) || std::ranges::contains(names, parameter.value_name);
  };
  if (is({"JOB", "FILE", "RECIPE"})) return {.paths = Completion::Paths::files};
  if (is({"DIR"})) return {.paths = Completion::Paths::folders};
  if (is({"RUN", "ENDPOINT", "FIRST", "SECOND", "MORE"})) return run_choices(typed);
  if (is({"--on"})) return target_choices(typed);
  if (is({"STATE"})) return state_choices();
  if (is({"SHELL"})) return {.words = {{"bash", ""}, {"zsh", ""}, {"fish", ""}}};
  if (is({"KEY"})) return override_choices(deploy::deployment_shape(), typed);
  const bool is_about_a_job = std::ranges::contains(command.parameters, "--on", &Parameter::name);
  return is({"OVERRIDE"}) && is_about_a_job ? override_choices(job_shape(), typed) : Completion{};
}

const Parameter* option_named(const CommandSpec& command, std::string_view name) {
  const auto found = std::ranges::find_if(command.parameters, [&](const Parameter& parameter) {
    return name.starts_with('-') && (parameter.name == name || parameter.short_name == name);
  });
  return found == command.parameters.end() ? nullptr : &*found;
}

Completion option_choices(const CommandSpec& command) {
  Completion choices{.words = {{"--json", about::json_help}, {"--help", about::help_help}}};
  for (const auto& parameter : command.parameters) {
    if (parameter.name.starts_with('-') && !parameter.name.contains(' '))
      choices.words.emplace_back(parameter.name, parameter.help);
  }
  return choices;
}

Completion argument_choices(const CommandSpec& command, std::span<const std::string> given, const std::string& word) {
  if (std::ranges::contains(given, "--")) return {.paths = Completion::Paths::files};
  Typed typed{.word = word};
  const auto by_position = [](const Parameter& parameter) { return !parameter.name.starts_with('-'); };
  auto next = std::ranges::find_if(command.parameters, by_position);
  const Parameter* awaiting_value = nullptr;
  for (const auto& earlier : given) {
    if (std::exchange(awaiting_value, nullptr) != nullptr) continue;
    if (earlier.size() > 1 && earlier.starts_with('-')) {
      const Parameter* option = option_named(command, earlier);
      if (option != nullptr && option->takes != Parameter::Takes::nothing) awaiting_value = option;
    } else if (next != command.parameters.end() && next->takes != Parameter::Takes::many) {
      if (next->name == "JOB") typed.job_file = earlier;
      next = std::find_if(next + 1, command.parameters.end(), by_position);
    }
  }
  if (awaiting_value != nullptr) return value_choices(command, *awaiting_value, typed);
  if (const auto equals = word.find('='); word.starts_with('-') && equals != std::string::npos) {
    const Parameter* option = option_named(command, word.substr(0, equals));
    typed.word = word.substr(equals + 1);
    return option == nullptr ? Completion{} : value_choices(command, *option, typed);
  }
  if (word.starts_with('-') || next == command.parameters.end()) return option_choices(command);
  return value_choices(command, *next, typed);
}

Completion choices_after(std::span<const CommandSpec> commands, Strings given, const std::string& word) {
  std::erase(given, "--json");
  if (!given.empty() && given.front() == "help") given.erase(given.begin());
  if (given.empty() && word.starts_with('-'))
    return {.words = {{"--help", about::help_help}, {"--version", about::version_help}}};
  const CommandSpec* named = nullptr;
  Completion choices;
  for (const auto& command : commands) {
    const Strings name = split(command.name, ' ');
    const auto [in_name, in_given] = std::ranges::mismatch(name, given);
    if (command.summary.empty()) continue;
    if (in_name == name.end() && named == nullptr) named = &command;
    if (in_name == name.end() || in_given != given.end()) continue;
    choices.words.emplace_back(*in_name, in_name + 1 == name.end() ? command.summary : "");
  }
  if (named == nullptr) return choices;
  return argument_choices(*named, std::span(given).subspan(split(named->name, ' ').size()), word);
}

}  // namespace

Completion complete(std::span<const CommandSpec> commands, std::string_view line) {
  const Strings words = words_of_line(line);
  if (words.size() < 2) return {};
  const std::string& word = words.back();
  const Completion all = choices_after(commands, {words.begin() + 1, words.end() - 1}, word);
  const auto start = word.substr(word.rfind('=') + 1);  // npos + 1 is 0
  Completion fitting{.paths = all.paths};
  for (const auto& [choice, description] : all.words) {
    // A file may name a target anything, and what is offered here is typed into a shell.
    if (!choice.starts_with(start) || choice.empty() || !is_made_of_alnum(choice, "-_.=")) continue;
    if (std::ranges::contains(fitting.words | std::views::keys, choice)) continue;
    std::string& shown = fitting.words.emplace_back(choice, description).second;
    std::ranges::replace_if(shown, [](unsigned char c) { return c < ' '; }, ' ');
  }
  return fitting;
}

}  // namespace sortie::cli
