#include "core/bundle/manifest.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include "core/base/descriptor.hpp"
#include "core/base/digest.hpp"
#include "core/base/error.hpp"
#include "core/base/interrupt.hpp"
#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "core/bundle/selection.hpp"

namespace sortie::bundle {
namespace {

constexpr std::uint64_t large_bundle = 500'000'000;

/// Hands on no more than `limit` bytes, and returns how many.
std::uint64_t read_pieces(const std::string& path, std::uint64_t limit,
                          const std::function<void(std::string_view)>& take) {
  const Descriptor file = Descriptor::open(path, O_RDONLY);
  std::array<char, 65536> buffer;
  std::uint64_t total = 0;
  while (total < limit) {
    throw_if_interrupted();
    const auto count = file.read(std::span(buffer).first(std::min<std::uint64_t>(buffer.size(), limit - total)));
    if (count == 0) break;
    take({buffer.data(), count});
    total += count;
  }
  return total;
}

void digest_file(File& file) {
  Digest digest;
  if (file.from.empty() || !file.link_target.empty()) {
    digest.add(file.content);
    digest.add(file.link_target);
  } else {
    file.bytes = read_pieces(file.from, file.bytes, [&](std::string_view piece) { digest.add(piece); });
  }
  file.digest = digest.hex();
}

Manifest manifest_of(std::vector<File> sorted) {
  Manifest manifest{.files = std::move(sorted)};
  Digest digest;
  for (const auto& file : manifest.files) {
    const char kind = !file.link_target.empty() ? 'l' : file.executable ? 'x' : 'f';
    digest.add(file.path + '\0' + kind + file.digest);
    manifest.bytes += file.bytes;
  }
  manifest.digest = digest.hex();
  return manifest;
}

/// The total and the largest parts, when the total is large.
std::optional<std::string> size_if_large(const std::vector<File>& files) {
  constexpr std::size_t most_named = 3;
  const auto total = std::ranges::fold_left(files | std::views::transform(&File::bytes), 0UZ, std::plus{});
  if (total <= large_bundle) return std::nullopt;
  std::map<std::string, std::uint64_t> by_top;
  for (const auto& file : files) {
    const auto slash = file.path.find('/');
    by_top[slash == std::string::npos ? file.path : file.path.substr(0, slash + 1)] += file.bytes;
  }
  Named<std::uint64_t> tops(by_top.begin(), by_top.end());
  std::ranges::stable_sort(tops, std::greater{}, [](const auto& top) { return top.second; });
  tops.resize(std::min(tops.size(), most_named));
  Strings largest;
  for (const auto& [path, bytes] : tops) largest.push_back(fmt::format("{} ({})", path, human_bytes(bytes)));
  return fmt::format("the code is {} in {}; largest: {}", human_bytes(total), counted(files.size(), "file"),
                     join(largest, ", "));
}

}  // namespace

const File* Manifest::find(std::string_view path) const {
  const auto found = std::ranges::lower_bound(files, path, {}, &File::path);
  return found != files.end() && found->path == path ? &*found : nullptr;
}

Manifest scan(const Contents& contents, Findings& findings) { return scan(contents, {}, findings); }

Manifest scan(const Contents& contents, const Selection& selection, Findings& findings) {
  std::vector<File> files = list_files(contents, selection, findings);
  if (const auto size = size_if_large(files); size && contents.honour_ignore_files && !contents.items.empty()) {
    const std::string& key = contents.items.front().key;
    if (selection.is_unasked) throw unasked_folder_error(key, *size);
    findings.push_back({Severity::warning, "bundle.large", key, *size,
                        "list what the job does not need in .sortieignore, and pass data through inputs"});
  }
  parallel_for(files.size(), [&](std::size_t index) { digest_file(files[index]); });
  return manifest_of(std::move(files));
}

Error unasked_folder_error(std::string key, std::string message) {
  const std::string hint = fmt::format(
      "run from the project's own folder, and list its data in .sortieignore; before any --, {0}=. sends all of this "
      "folder and {0}=null sends the script alone",
      key);
  return input_error({.code = "bundle.unasked", .key = std::move(key), .message = std::move(message), .hint = hint});
}

Manifest with_files(const Manifest& manifest, const Files& more) {
  std::vector<File> files;
  files.reserve(more.size() + manifest.files.size());
  files.append_range(more);
  files.append_range(manifest.files);
  std::ranges::stable_sort(files, {}, &File::path);
  files.erase(std::ranges::unique(files, {}, &File::path).begin(), files.end());
  return manifest_of(std::move(files));
}

Manifest without_files(const Manifest& manifest, const std::function<bool(const File&)>& is_unwanted) {
  std::vector<const File*> kept;
  for (const auto& file : manifest.files) {
    if (!is_unwanted(file)) kept.push_back(&file);
  }
  if (kept.size() == manifest.files.size()) return manifest;
  std::vector<File> files;
  files.reserve(kept.size());
  for (const File* file : kept) files.push_back(*file);
  return manifest_of(std::move(files));
}

void read_content(const File& file, const std::function<void(std::string_view)>& take) {
  if (!file.link_target.empty()) return;
  if (file.from.empty()) return take(file.content);
  Digest digest;
  read_pieces(file.from, file.bytes, [&](std::string_view piece) {
    digest.add(piece);
    take(piece);
  });
  if (digest.hex() != file.digest) {
    throw outside_error("bundle.changed", file.from + " changed while it was being packed",
                        "try again when nothing writes to it; .sortieignore can keep such a file out of the code");
  }
}

}  // namespace sortie::bundle
