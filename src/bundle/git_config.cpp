#include "bundle/git_config.hpp"

#include <unistd.h>

#include "base/environment.hpp"
#include "base/files.hpp"

namespace sortie::bundle {
namespace {

/// Without its quotes, escapes and comment.
std::string setting_value(std::string_view written) {
  std::string value;
  bool quoted = false;
  for (std::size_t at = 0; at < written.size() && (quoted || (written[at] != '#' && written[at] != ';')); ++at) {
    if (written[at] == '"') {
      quoted = !quoted;
    } else {
      value += written[at] == '\\' && at + 1 < written.size() ? written[++at] : written[at];
    }
  }
  return std::string(trim(value));
}

fs::path with_home(const std::string& path) {
  return path.starts_with("~/") ? home_folder() / path.substr(2) : fs::path(path);
}

void read_into(GitConfig& config, const fs::path& file, int includes_left = 10) {
  std::string section;
  for (const auto& whole : split(replace_all(read_if_possible(file).value_or(""), "\uFEFF", ""), '\n')) {
    std::string_view line = trim(whole);
    if (const auto close = line.find(']'); line.starts_with('[') && close != std::string_view::npos) {
      section = lower(line.substr(1, close - 1));
      line.remove_prefix(close + 1);
    }
    const auto equals = line.find('=');
    if (equals == std::string_view::npos) continue;
    const std::string name = section + "." + lower(trim(line.substr(0, equals)));
    const std::string value = setting_value(line.substr(equals + 1));
    if (name == "core.excludesfile") config.excludes_file = with_home(value);
    if (name == "extensions.objectformat" && value == "sha256") config.hash_bytes = 32;
    if (name == "include.path" && includes_left > 0)
      read_into(config, file.parent_path() / with_home(value), includes_left - 1);
  }
}

}  // namespace

GitConfig read_git_config(const fs::path& repository_file) {
  GitConfig config{.excludes_file = user_config_folder() / "git/ignore"};
  if (!variable("GIT_CONFIG_NOSYSTEM")) read_into(config, variable("GIT_CONFIG_SYSTEM").value_or("/etc/gitconfig"));
  if (const auto global = variable("GIT_CONFIG_GLOBAL")) {
    read_into(config, *global);
  } else {
    read_into(config, user_config_folder() / "git/config");
    read_into(config, home_folder() / ".gitconfig");
  }
  read_into(config, repository_file);
  return config;
}

std::optional<std::string> read_if_possible(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored) || ::access(path.c_str(), R_OK) != 0) return std::nullopt;
  return read_file_if_present(path);
}

}  // namespace sortie::bundle
