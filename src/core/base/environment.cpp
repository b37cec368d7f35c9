#include "core/base/environment.hpp"

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "core/base/error.hpp"

namespace sortie {
namespace {

namespace fs = std::filesystem;

// The XDG specification says to ignore a relative path.
fs::path xdg_folder(const std::string& name, std::string_view below_home) {
  const auto set = variable(name);
  return set && set->starts_with('/') ? fs::path(*set) : home_folder() / below_home;
}

std::optional<fs::path> sortie_home() {
  return variable("SORTIE_HOME").transform([](const std::string& path) {
    return fs::absolute(path).lexically_normal();
  });
}

}  // namespace

std::optional<std::string> variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

Named<std::string> all_variables() {
  Named<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const auto equals = text.find('=');
    if (equals != std::string_view::npos) variables.emplace_back(text.substr(0, equals), text.substr(equals + 1));
  }
  return variables;
}

fs::path home_folder() {
  if (const auto home = variable("HOME")) return *home;
  if (const passwd* user = getpwuid(getuid())) return user->pw_dir;
  throw outside_error("system.no-home", "this user has no home folder", "set HOME");
}

fs::path runs_folder() {
  const auto home = sortie_home();
  return (home ? *home : xdg_folder("XDG_STATE_HOME", ".local/state") / "sortie") / "runs";
}

fs::path cache_folder() {
  const auto home = sortie_home();
  return home ? *home / "cache" : xdg_folder("XDG_CACHE_HOME", ".cache") / "sortie";
}

fs::path user_config_folder() { return xdg_folder("XDG_CONFIG_HOME", ".config"); }

std::string host_name() {
  std::array<char, 256> name{};
  if (gethostname(name.data(), name.size() - 1) != 0) throw system_error("read", "the host name");
  return name.data();
}

}  // namespace sortie
