#include "job/written_path.hpp"

#include "core/base/environment.hpp"

namespace sortie {
namespace {

namespace fs = std::filesystem;

std::string_view without_file_scheme(std::string_view text) {
  constexpr std::string_view scheme = "file://";
  return text.starts_with(scheme) ? text.substr(scheme.size()) : text;
}

}  // namespace

WrittenPath WrittenPath::of(const Value& value) {
  const auto& source = value.position().source;
  return {.text = value.text(),
          .base = source && !source->folder.empty() ? fs::path(source->folder) : fs::current_path()};
}

fs::path WrittenPath::resolved() const {
  const auto plain = without_file_scheme(text);
  const bool in_home = plain == "~" || plain.starts_with("~/");
  const fs::path path =
      (in_home ? fs::path(home_folder().string().append(plain.substr(1))) : base / plain).lexically_normal();
  return path.has_filename() ? path : path.parent_path();
}

bool WrittenPath::is_absolute() const { return without_file_scheme(text).starts_with('/'); }

bool WrittenPath::is_remote() const {
  const auto plain = without_file_scheme(text);
  const auto scheme_end = plain.find("://");
  return scheme_end != std::string_view::npos && is_made_of_alnum(plain.substr(0, scheme_end), "+");
}

}  // namespace sortie
