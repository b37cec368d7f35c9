#include "bundle/repository.hpp"

#include <algorithm>

#include "base/tool.hpp"

namespace sortie::bundle {
namespace {

/// Reads the layout of gitformat-index(5), versions 2 to 4. Reading past the end sets `broken_`.
class IndexReader {
 public:
  IndexReader(std::string_view bytes, std::size_t hash_bytes) : rest_(bytes), hash_bytes_(hash_bytes) {}

  /// Empty for an index that is damaged, of a later version, or split over several files.
  std::optional<Strings> paths() {
    if (take(4) != "DIRC") return std::nullopt;
    const auto version = number(4);
    if (version < 2 || version > 4) return std::nullopt;
    Strings paths;
    for (auto left = number(4); left > 0 && !broken_; --left)
      paths.push_back(entry(version, paths.empty() ? "" : paths.back()));
    while (rest_.size() > hash_bytes_ && !broken_) {
      if (take(4) == "link") return std::nullopt;
      take(number(4));
    }
    if (broken_) return std::nullopt;
    return paths;
  }

 private:
  std::string_view take(std::size_t count) {
    broken_ = broken_ || count > rest_.size();
    const auto taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::size_t number(std::size_t bytes) {
    std::size_t value = 0;
    for (const char byte : take(bytes)) value = value << 8 | static_cast<unsigned char>(byte);
    return value;
  }

  std::size_t variable_number() {
    for (std::size_t value = 0;; value = (value + 1) << 7) {
      const auto byte = number(1);
      value |= byte & 0x7F;
      if (byte < 0x80) return value;
    }
  }

  std::string entry(std::size_t version, std::string path) {
    constexpr std::size_t stat_bytes = 40;
    constexpr std::size_t has_more_flags = 0x4000;
    const auto start = rest_.size();
    take(stat_bytes + hash_bytes_);
    if ((number(2) & has_more_flags) != 0) take(2);
    // Version 4 says how much of the previous path to drop, and pads nothing.
    path.resize(version == 4 ? path.size() - std::min(variable_number(), path.size()) : 0);
    path += take(rest_.find('\0'));
    take(version == 4 ? 1 : 8 - (start - rest_.size()) % 8);
    return path;
  }

  std::string_view rest_;
  std::size_t hash_bytes_;
  bool broken_ = false;
};

Strings ask_git_for_tracked(const fs::path& top) {
  Strings paths =
      split(tool_output({.argv = {"git", "-c", "core.fsmonitor=false", "ls-files", "-z"}, .folder = top}), '\0');
  std::erase(paths, "");
  return paths;
}

}  // namespace

std::shared_ptr<Repository> Repository::at(const fs::path& folder) {
  constexpr std::string_view pointer = "gitdir:";
  fs::path git_folder = folder / ".git";
  if (const auto text = read_if_possible(git_folder); text && text->starts_with(pointer)) {
    git_folder = folder / trim(std::string_view(*text).substr(pointer.size()));
  }
  if (std::error_code ignored; !fs::exists(git_folder / "HEAD", ignored)) return nullptr;
  return std::make_shared<Repository>(folder, git_folder);
}

Repository::Repository(fs::path top, fs::path git_folder)
    : top_(std::move(top)),
      git_folder_(std::move(git_folder)),
      common_folder_(git_folder_ / trim(read_if_possible(git_folder_ / "commondir").value_or("."))),
      config_(read_git_config(common_folder_ / "config")) {}

std::string Repository::excludes() const {
  return read_if_possible(top_ / config_.excludes_file).value_or("") + "\n" +
         replace_all(read_if_possible(common_folder_ / "info/exclude").value_or(""), "\uFEFF", "");
}

bool Repository::tracks(const fs::path& path) {
  return std::ranges::binary_search(tracked(), path.lexically_relative(top_).native());
}

bool Repository::tracks_below(const fs::path& path) {
  const std::string prefix = path.lexically_relative(top_).native() + "/";
  const auto first = std::ranges::lower_bound(tracked(), prefix);
  return first != tracked().end() && first->starts_with(prefix);
}

const Strings& Repository::tracked() {
  if (tracked_) return *tracked_;
  const auto index = read_if_possible(git_folder_ / "index");
  tracked_ = index ? IndexReader(*index, config_.hash_bytes).paths() : Strings();
  if (!tracked_) tracked_ = ask_git_for_tracked(top_);
  return *tracked_;
}

}  // namespace sortie::bundle
