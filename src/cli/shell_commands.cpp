#include <array>

#include "cli/commands.hpp"
#include "cli/completion.hpp"
#include "cli/console.hpp"
#include "core/base/error.hpp"

namespace sortie::cli {

// The files of completion/.
std::string_view bash_completion();
std::string_view zsh_completion();
std::string_view fish_completion();

namespace {

Exit print_document(std::string_view text, Console& console) {
  if (console.json()) {
    console.print_json(Value::map({{"schema", 1}, {"text", std::string(text)}}));
  } else {
    console.print(text);
  }
  return Exit::fine;
}

Exit print_completion_script(const Arguments& arguments, Console& console) {
  const std::string shell = *arguments.one("SHELL");
  if (shell == "bash") return print_document(bash_completion(), console);
  if (shell == "zsh") return print_document(zsh_completion(), console);
  if (shell == "fish") return print_document(fish_completion(), console);
  throw input_error("cli.usage", "there is no completion for the shell " + shell, "give bash, zsh or fish");
}

Exit print_manual(const Arguments& /*arguments*/, Console& console) {
  return print_document(manual_page(all_commands()), console);
}

/// The first line says which paths fit. Each other is a word, a tab and its description.
Exit print_choices(const Arguments& arguments, Console& console) {
  constexpr std::array paths{"none\n", "files\n", "folders\n"};
  const Completion completion = complete(all_commands(), *arguments.one("LINE"));
  std::string text = paths.at(std::to_underlying(completion.paths));
  for (const auto& [word, description] : completion.words) text += word + "\t" + description + "\n";
  return print_document(text, console);
}

}  // namespace

std::vector<CommandSpec> shell_commands() {
  using enum Parameter::Takes;
  return {
      {"completion",
       "Print the script that makes Tab complete commands, flags, keys and runs",
       "eval \"$(sortie completion bash)\"",
       {{"SHELL", one_required, "bash, zsh or fish"}},
       print_completion_script},
      {"manual", "Print the manual page", "sortie manual | man -l -", {}, print_manual},
      {"complete", "", "", {{"LINE", one_required}}, print_choices},
  };
}

}  // namespace sortie::cli
