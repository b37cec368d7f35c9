#include "prepare/image/build_files.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "core/bundle/ignore_rules.hpp"
#include "targets.hpp"

namespace sortie::fuzz {
namespace {

bool is_a_path(std::string_view path) {
  const auto is_a_name = [](const std::string& name) { return !name.empty() && name != "." && name != ".."; };
  return !path.empty() && !path.contains('\0') && std::ranges::all_of(split(path, '/'), is_a_name);
}

bool has_unix_form(std::string_view text) { return !text.contains('\r') && !text.starts_with("\uFEFF"); }
std::string in_windows_form(std::string_view text) { return "\uFEFF" + replace_all(text, "\n", "\r\n"); }

std::string escaped_pattern(std::string_view path) {
  std::string pattern = "/";
  for (const char c : path) pattern += c == '/' ? std::string{c} : std::string{'\\', c};
  return pattern;
}

}  // namespace

/// A path, then the lines of the file.
void gitignore(std::string_view input) {
  const std::string path(take_line(input));
  if (!is_a_path(path)) return;
  const Strings steps = split(path, '/');
  const auto verdict_of = [&](std::string_view text) { return bundle::IgnoreRules(text).ignores(steps, true); };
  const auto verdict = verdict_of(input);
  if (has_unix_form(input)) require(verdict_of(in_windows_form(input)) == verdict, "a BOM and CRLF change nothing");
  if (!path.ends_with('\r'))
    require(verdict_of(std::string(input) + "\n!" + escaped_pattern(path)) == false, "the last match wins");
  // Git differs from the C library in `**` and in sets.
  if (is_made_of_alnum(input, "*?./") && !input.contains("**") && !input.empty() && !input.ends_with('/')) {
    const bool matches = ::fnmatch(std::string(input).c_str(), path.c_str(), FNM_PATHNAME) == 0;
    require(verdict_of("/" + std::string(input)).has_value() == matches, "a plain pattern matches as in fnmatch");
  }
}

/// A path, then the lines of the file.
void dockerignore(std::string_view input) {
  const auto path = take_line(input);
  if (!is_a_path(path)) return;
  const image::Dockerignore rules(input);
  const bool is_ignored = rules.ignores(path);
  if (has_unix_form(input)) {
    require(image::Dockerignore(in_windows_form(input)).ignores(path) == is_ignored, "a BOM and CRLF change nothing");
  }
  for (auto slash = path.find('/'); slash != std::string_view::npos; slash = path.find('/', slash + 1)) {
    const auto folder = path.substr(0, slash);
    if (rules.ignores(folder) && !rules.has_exception_below(folder))
      require(is_ignored, "a folder is passed over only when all in it is ignored");
  }
}

void dockerfile(std::string_view input) {
  const Named<std::string> arguments{{"GIVEN", "given:1"}, {"EMPTY", ""}};
  const image::BaseImages found = image::base_images(input, arguments);
  require(std::set(found.all.begin(), found.all.end()).size() == found.all.size(), "each image is listed once");
  require(found.of_result.empty() || found.of_result == "scratch" || std::ranges::contains(found.all, found.of_result),
          "the result's base is among them");
  if (!has_unix_form(input)) return;
  const image::BaseImages again = image::base_images(in_windows_form(input), arguments);
  require(again.all == found.all && again.of_result == found.of_result, "a BOM and CRLF change nothing");
}

}  // namespace sortie::fuzz
