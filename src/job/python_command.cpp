#include "job/python_command.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

namespace sortie::job {
namespace {

struct PythonOption {
  std::string_view option;
  const char* variable;
};

// From Python's manual, "Command line and environment". Each variable counts how often its option was given.
constexpr auto python_options = std::to_array<PythonOption>({
    {"u", "PYTHONUNBUFFERED"},
    {"B", "PYTHONDONTWRITEBYTECODE"},
    {"O", "PYTHONOPTIMIZE"},
    {"s", "PYTHONNOUSERSITE"},
    {"Xdev", "PYTHONDEVMODE"},
    {"Xfaulthandler", "PYTHONFAULTHANDLER"},
    {"Xtracemalloc", "PYTHONTRACEMALLOC"},
    {"Xutf8", "PYTHONUTF8"},
});

bool is_python(const std::filesystem::path& program) {
  constexpr std::string_view stem = "python";
  const std::string name = program.filename();
  return name.starts_with(stem) && name.find_first_not_of("0123456789.", stem.size()) == std::string::npos;
}

std::string& variable_in(Named<std::string>& variables, const char* name) {
  const auto found = std::ranges::find(variables, name, [](const auto& each) { return each.first; });
  return found != variables.end() ? found->second : variables.emplace_back(name, "").second;
}

/// `option` is its letter and its value, if it takes one.
bool apply_python_option(std::string_view option, PythonCommand& command) {
  if (option.starts_with('m')) {
    command.target = option.substr(1);
    command.is_module = true;
    return !command.target.empty();
  }
  if (option.starts_with('W')) {
    std::string& filters = variable_in(command.variables, "PYTHONWARNINGS");
    filters.append(filters.empty() ? "" : ",").append(option.substr(1));
    return !option.contains(',');
  }
  const auto* known = std::ranges::find(python_options, option, &PythonOption::option);
  if (known == python_options.end()) return false;
  std::string& count = variable_in(command.variables, known->variable);
  count = std::to_string(parse_integer(count).value_or(0) + 1);
  return true;
}

/// Reads the next word's options, such as `-uO`, `-Wignore` or `-um` with the module that follows.
bool take_python_options(std::span<const std::string> words, PythonCommand& command) {
  std::string_view letters = std::string_view(words[command.word_count++]).substr(1);
  for (; !letters.empty() && !std::string_view("mWX").contains(letters.front()); letters.remove_prefix(1)) {
    if (!apply_python_option(letters.substr(0, 1), command)) return false;
  }
  if (letters.size() != 1) return letters.empty() || apply_python_option(letters, command);
  if (command.word_count == words.size()) return false;
  return apply_python_option(std::string(letters) + words[command.word_count++], command);
}

}  // namespace

std::optional<PythonCommand> python_command(std::span<const std::string> words) {
  PythonCommand command;
  if (is_python(words.front())) {
    if (words.front() != "python" && words.front() != "python3") command.interpreter = words.front();
    command.word_count = 1;
    while (command.word_count < words.size() && words[command.word_count].starts_with('-')) {
      if (words[command.word_count] == "-" || !take_python_options(words, command)) return std::nullopt;
      if (command.is_module) return command;
    }
  }
  // The runner gives only a .py file to Python.
  if (command.word_count == words.size() || !words[command.word_count].ends_with(".py")) return std::nullopt;
  command.target = words[command.word_count++];
  // Without an interpreter before it, a name that is no file here may be a program on the nodes' PATH.
  if (std::error_code absent; command.word_count == 1 && !std::filesystem::exists(command.target, absent))
    return std::nullopt;
  return command;
}

}  // namespace sortie::job
