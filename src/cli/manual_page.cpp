#include <fmt/format.h>

#include "cli/about.hpp"
#include "cli/commands.hpp"

namespace sortie::cli {
namespace {

using Term = std::pair<const char*, const char*>;

constexpr std::array manual_variables{
    Term{"SORTIE_HOME", "The folder for runs/ and cache/. By default they are in the XDG state and cache folders"},
    Term{"SORTIE_RECIPES", "A folder that holds recipes_collection/, in place of the cached checkouts"},
    Term{"AWS_*, KUBECONFIG, NO_COLOR", "As in their own tools"},
};
constexpr std::array manual_files{
    Term{"~/.config/sortie/config.yaml", "Your own defaults and targets, for every job"},
    Term{"sortie.yaml", "A project's defaults and targets: the nearest one at or above the job file"},
    Term{".sortieignore", "What to leave out of the packed code, besides all that git ignores"},
};

/// Text that prints, and copies from the page, exactly as it is written.
std::string roff(std::string_view text) {
  constexpr std::array escapes{Term{"\\", "\\e"},   Term{"-", "\\-"},   Term{"'", "\\(aq"}, Term{"`", "\\(ga"},
                               Term{"\"", "\\(dq"}, Term{"~", "\\(ti"}, Term{"^", "\\(ha"}, Term{"\n", "\n\\&"}};
  std::string escaped(text);
  for (const auto& [from, to] : escapes) escaped = replace_all(escaped, from, to);
  return "\\&" + escaped;
}

std::string roff_bold(std::string_view text) { return "\\fB" + roff(text) + "\\fR"; }
std::string roff_italic(std::string_view text) { return "\\fI" + roff(text) + "\\fR"; }

std::string roff_entry(const std::string& term, std::string_view meaning) {
  return fmt::format(".TP\n{}\n{}\n", term, roff(meaning));
}

std::string roff_example(std::string_view command) {
  return fmt::format(".PP\nExample:\n.RS\n{}\n.RE\n", roff(command));
}

std::string parameter_term(const Parameter& parameter) {
  if (!parameter.name.starts_with('-')) return roff_italic(parameter.name);
  return roff_bold(parameter.name) + (parameter.value_name.empty() ? "" : " " + roff_italic(parameter.value_name));
}

std::string command_synopsis(const CommandSpec& command) {
  Strings words{roff_bold("sortie " + command.name)};
  for (const auto& parameter : command.parameters) {
    const auto term = replace_all(parameter_term(parameter), " ", "\\ ");
    words.push_back(parameter.takes == Parameter::Takes::one_required ? term : "[" + term + "]");
    if (parameter.takes == Parameter::Takes::many) words.back() += "...";
  }
  if (!command.other_words.empty()) words.push_back("[" + roff_italic(command.other_words) + "]...");
  return join(words, " ");
}

std::string command_section(const CommandSpec& command) {
  std::string text =
      fmt::format(".SS {}\n{}\n.PP\n{}.\n", roff(command.name), command_synopsis(command), roff(command.summary));
  for (const auto& parameter : command.parameters) {
    const auto short_name = parameter.short_name.empty() ? "" : roff_bold(parameter.short_name) + ", ";
    text += roff_entry(short_name + parameter_term(parameter), parameter.help);
  }
  return text + roff_example(command.example);
}

}  // namespace

std::string manual_page(std::span<const CommandSpec> commands) {
  // Neither hyphenated nor justified, so that flags and keys stay whole.
  std::string page = fmt::format(".TH SORTIE 1 \"\" \"Sortie {}\"\n.nr HY 0\n.nh\n.ds AD l\n.ad l\n", about::version);
  page += fmt::format(".SH NAME\nsortie \\- {}\n.SH SYNOPSIS\n{} {}\n", about::purpose, roff_bold("sortie"),
                      roff(about::usage));
  page += fmt::format(".SH DESCRIPTION\nSortie {}: on this machine, SageMaker, AWS Batch, Slurm or Kubernetes.\n",
                      about::purpose);
  page += roff_bold("sortie schema --markdown") + " lists the keys of that file.\n" + roff_example(about::example);
  page += ".SH OPTIONS\n" + roff_entry(roff_bold("--json"), about::json_help) +
          roff_entry(roff_bold("-h") + ", " + roff_bold("--help"), about::help_help) +
          roff_entry(roff_bold("--version"), about::version_help);
  page += ".SH COMMANDS\n";
  for (const auto& command : commands) {
    if (!command.summary.empty()) page += command_section(command);
  }
  page += ".SH EXIT STATUS\n";
  for (const auto& [exit, meaning] : about::exits)
    page += roff_entry(roff_bold(std::to_string(std::to_underlying(exit))), meaning);
  page += ".SH ENVIRONMENT\n";
  for (const auto& [name, meaning] : manual_variables) page += roff_entry(roff_bold(name), meaning);
  page += ".SH FILES\n";
  for (const auto& [name, meaning] : manual_files) page += roff_entry(roff_italic(name), meaning);
  return page;
}

}  // namespace sortie::cli
