#include "engines/mounts.hpp"

#include <fmt/format.h>

namespace sortie::engines {

Mount parse_mount(std::string_view text, const std::function<std::string(const std::string&)>& resolve) {
  Strings parts = split(text, ':');
  const bool has_mode = parts.size() > 1 && (parts.back() == "ro" || parts.back() == "rw");
  const bool read_only = has_mode && parts.back() == "ro";
  if (has_mode) parts.pop_back();
  const std::string outside = resolve(parts.empty() ? "" : parts.front());
  return {outside, parts.size() > 1 ? join(std::span(parts).subspan(1), ":") : outside, read_only};
}

Strings mount_options(const Mount& mount) {
  return {"--mount", fmt::format("type=bind,{},{}{}", csv_field("source=" + mount.outside),
                                 csv_field("target=" + mount.inside), mount.read_only ? ",readonly" : "")};
}

std::string csv_field(const std::string& text) {
  return text.find_first_of(",\"\n") == std::string::npos ? text : '"' + replace_all(text, "\"", "\"\"") + '"';
}

}  // namespace sortie::engines
