#include "cli/differing_arguments.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace sortie::cli {
namespace {

/// Not a negative number.
bool is_flag(std::string_view word) { return word.starts_with('-') && word.find_first_of("0123456789.") != 1; }

std::string_view key_of_option(std::string_view option) { return option.substr(0, option.find_first_of(" =")); }

struct Usage {
  std::size_t lines = 0;
  std::map<std::string_view, std::size_t> options;  ///< on how many lines each is
  std::map<std::string_view, std::size_t> keys;
};

}  // namespace

Strings options_among(std::span<const std::string> arguments) {
  Strings options;
  std::string_view flag;
  for (const std::string& word : arguments) {
    // A flag's further values hold no `=`, as a Hydra override does.
    if (!flag.empty() && !is_flag(word) && (options.back() == flag || !word.contains('='))) {
      options.back() += " " + word;
    } else {
      options.push_back(word);
      flag = is_flag(word) && !word.contains('=') ? std::string_view(word) : "";
    }
  }
  return options;
}

std::vector<std::vector<std::size_t>> differing_options(std::span<const CommandLine> lines) {
  std::map<std::string_view, Usage> programs;
  for (const auto& [program, options] : lines) {
    Usage& usage = programs[program];
    ++usage.lines;
    for (const auto option : std::set<std::string_view>(options.begin(), options.end())) {
      ++usage.options[option];
      ++usage.keys[key_of_option(option)];
    }
  }
  std::vector<std::vector<std::size_t>> all;
  for (const auto& [program, options] : lines) {
    Usage& usage = programs[program];
    auto& places = all.emplace_back();
    for (std::size_t place = 0; place < options.size(); ++place) {
      if (usage.options[options[place]] < usage.lines) places.push_back(place);
    }
    std::ranges::stable_partition(places, [&](std::size_t place) {
      return usage.options[options[place]] < usage.keys[key_of_option(options[place])];
    });
  }
  return all;
}

}  // namespace sortie::cli
