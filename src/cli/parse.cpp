#include "cli/parse.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <algorithm>

#include "cli/about.hpp"
#include "cli/commands.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace sortie::cli {
namespace {

bool asks_for_help(const std::string& word) { return word == "--help" || word == "-h" || word == "help"; }

/// Takes the command's one or two words off the front.
const CommandSpec* take_command(std::span<const CommandSpec> commands, Strings& words) {
  for (const auto& command : commands) {
    const Strings name = split(command.name, ' ');
    if (words.size() < name.size() || !std::equal(name.begin(), name.end(), words.begin())) continue;
    words.erase(words.begin(), words.begin() + std::ssize(name));
    return &command;
  }
  return nullptr;
}

Error unknown_command(std::span<const CommandSpec> commands, const std::string& typed) {
  Strings names;
  for (const auto& command : commands) {
    if (!command.summary.empty()) names.push_back(command.name);
  }
  auto hint = did_you_mean(typed, names);
  if (typed.ends_with(".yaml") || typed.ends_with(".json")) hint = "did you mean `sortie run " + typed + "`?";
  return input_error("cli.usage", "there is no command " + typed,
                     hint.empty() ? "`sortie --help` lists the commands" : hint);
}

CLI::Option* declare(CLI::App& app, const Parameter& parameter) {
  const auto names = parameter.short_name.empty() ? parameter.name : parameter.short_name + "," + parameter.name;
  if (parameter.takes == Parameter::Takes::nothing) return app.add_flag(names, parameter.help)->disable_flag_override();
  CLI::Option* option = app.add_option(names, parameter.help)->type_name(parameter.value_name);
  if (parameter.takes == Parameter::Takes::one_required) option->required();
  if (parameter.takes != Parameter::Takes::many) return option;
  option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  // An option takes one value each time, so that it swallows no override that follows it.
  return parameter.name.starts_with('-') ? option : option->expected(0, -1)->allow_extra_args();
}

Error unexpected_word(const CommandSpec& command, const std::string& word) {
  Strings options{"--json", "--help"};
  for (const auto& parameter : command.parameters) options.push_back(parameter.name);
  const auto name = word.substr(0, word.find('='));
  auto hint = word.starts_with('-') ? did_you_mean(name, options) : "";
  if (hint.empty() && word.starts_with("--") && std::ranges::contains(options, "JOB")) {
    hint = fmt::format("to give it to the script, put it after -- or write hyperparameters.{}=VALUE", name.substr(2));
  }
  return input_error("cli.usage", fmt::format("`sortie {}` does not take {}", command.name, word),
                     hint.empty() ? fmt::format("see `sortie {} --help`", command.name) : hint);
}

Strings take_trailing_words(Strings& words) {
  const auto dashes = std::ranges::find(words, "--");
  if (dashes == words.end()) return {};
  Strings trailing(dashes + 1, words.end());
  words.erase(dashes, words.end());
  return trailing;
}

std::variant<Invocation, Help, Version> parse_arguments(const CommandSpec& command, Strings words) {
  Invocation invocation{.command = &command};
  CLI::App app(command.summary, "sortie " + command.name);
  app.allow_extras();
  std::string footer;
  Named<CLI::Option*> options;
  for (const auto& parameter : command.parameters) {
    if (parameter.name == trailing_words) {
      footer = fmt::format("  {:<28}{}\n\n", parameter.name, parameter.help);
      invocation.arguments.add(parameter.name, take_trailing_words(words));
    } else {
      options.emplace_back(parameter.name, declare(app, parameter));
    }
  }
  app.footer(footer + "example:\n  " + command.example);
  app.get_formatter()->enable_footer_formatting(false);
  app.add_flag("--json", about::json_help);
  try {
    std::ranges::reverse(words);
    app.parse(std::move(words));
  } catch (const CLI::CallForHelp&) {
    return Help{app.help()};
  } catch (const CLI::ParseError& error) {
    throw input_error("cli.usage", error.what(), "for example: " + command.example);
  }

  for (const auto& [name, option] : options) {
    if (option->count() > 0) invocation.arguments.add(name, option->results());
  }
  Strings others = app.remaining();
  std::erase(others, "--");
  if (!others.empty() && command.other_words.empty()) throw unexpected_word(command, others.front());
  if (!others.empty()) invocation.arguments.add(command.other_words, std::move(others));
  return invocation;
}

}  // namespace

std::variant<Invocation, Help, Version> parse(std::span<const CommandSpec> commands, Strings words) {
  const auto dashes = std::ranges::find(words, "--");
  words.erase(std::remove(words.begin(), dashes, "--json"), dashes);
  if (words.empty() || (words.size() == 1 && asks_for_help(words[0]))) return Help{help_overview(commands, "")};
  if (words[0] == "--version") return Version{about::version};
  if (words[0] == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  if (const CommandSpec* command = take_command(commands, words)) return parse_arguments(*command, std::move(words));
  const auto group = words[0] + " ";
  if (std::ranges::none_of(commands, [&](const CommandSpec& command) { return command.name.starts_with(group); })) {
    throw unknown_command(commands, words[0]);
  }
  if (words.size() == 1 || asks_for_help(words[1])) return Help{help_overview(commands, group)};
  throw unknown_command(commands, group + words[1]);
}

}  // namespace sortie::cli
