#include "job/node/git_gaps.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/files.hpp"
#include "core/bundle/repository.hpp"

namespace sortie::node {
namespace {

std::string text_of(const bundle::File* file) {
  return file == nullptr ? "" : bundle::read_if_possible(file->from).value_or(file->content);
}

// git-lfs, docs/spec.md: three lines, and one more for each extension.
bool is_lfs_pointer(const bundle::File& file) {
  constexpr std::uint64_t smallest = 120;
  constexpr std::uint64_t largest = 400;
  return file.bytes >= smallest && file.bytes <= largest &&
         text_of(&file).starts_with("version https://git-lfs.github.com/spec/");
}

bool mentions_any(const std::string& text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return text.contains(word); });
}

}  // namespace

void report_lfs_pointers(const bundle::Manifest& code, std::string key, std::string cure, Findings& findings) {
  constexpr std::size_t most_named = 20;
  Strings paths;
  for (const auto& file : code.files) {
    if (is_lfs_pointer(file)) paths.push_back(file.path);
  }
  if (paths.empty()) return;
  const std::string more = paths.size() > most_named ? fmt::format(" and {} more", paths.size() - most_named) : "";
  paths.resize(std::min(paths.size(), most_named));
  findings.push_back({Severity::warning, "code.lfs-pointer", std::move(key),
                      fmt::format("the code has Git LFS pointers in place of {}{}", join(paths, ", "), more),
                      std::move(cure)});
}

void report_empty_submodules(const bundle::Manifest& code, const std::string& key, Findings& findings) {
  for (const auto& file : code.files) {
    if (!file.path.ends_with(".gitmodules")) continue;
    for (const auto& line : split(text_of(&file), '\n')) {
      const auto equals = line.find('=');
      if (equals == std::string::npos || trim(line.substr(0, equals)) != "path") continue;
      const std::string path(trim(std::string_view(line).substr(equals + 1)));
      if (std::error_code absent; !fs::is_empty(fs::path(file.from).parent_path() / path, absent)) continue;
      findings.push_back({Severity::warning, "code.empty-submodule", key,
                          fmt::format("the submodule {} is empty", (fs::path(file.path).parent_path() / path).native()),
                          "run `git submodule update --init --recursive`"});
    }
  }
}

const bundle::File* file_that_asks_git_for_a_version(const bundle::Manifest& code, const fs::path& folder) {
  const auto find = [&](const char* name) { return code.find((folder / name).native()); };
  // `git archive` fills in the `$Format:` of a project's own file.
  const auto* own = find(version_file_name);
  if (find("PKG-INFO") != nullptr || (own != nullptr && !text_of(own).contains("$Format:"))) return nullptr;
  for (const char* name : {"pyproject.toml", "setup.py", "setup.cfg"}) {
    if (mentions_any(text_of(find(name)), {"[tool.setuptools_scm]", "use_scm_version", "hatch-vcs", "scm[simple]"}))
      return find(name);
  }
  return nullptr;
}

std::optional<std::string> version_file_for(const fs::path& folder) {
  const Strings head =
      bundle::ask_git(folder, {"log", "-1", "--no-show-signature", "--format=node: %H%nnode-date: %cI"});
  if (head.empty()) return std::nullopt;
  // The tags that setuptools-scm looks for. A repository may have none.
  const Strings tag = bundle::ask_git(folder, {"describe", "--tags", "--long", "--match", "*[0-9]*"});
  return head.front() + (tag.empty() ? "" : "describe-name: " + tag.front());
}

bool pretends_a_version(const Job& job) {
  const Strings variables = job.document["environment"].keys();
  return (join(variables, " ") + join(job.setup, " ")).contains(version_variable);
}

}  // namespace sortie::node
