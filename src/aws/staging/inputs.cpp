#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "aws/staging/upload.hpp"
#include "core/base/files.hpp"
#include "core/base/parallel.hpp"

namespace sortie::staging {
namespace {

using Files = std::vector<std::pair<std::string, const bundle::File*>>;

/// The files that a reader finds at or below `path`, under the name `shown_as`. S3 has no links, so what a link leads
/// to is stored again under the link's name.
void add_files(const bundle::Manifest& manifest, const std::string& path, const std::string& shown_as, int links_left,
               Files& files) {
  if (links_left < 0)
    throw input_error("staging.link-loop", fmt::format("the links at {} in an input form a loop", path));
  for (auto file = std::ranges::lower_bound(manifest.files, path, {}, &bundle::File::path);
       file != manifest.files.end() && file->path.starts_with(path); ++file) {
    const auto rest = file->path.substr(path.size());
    if (!path.empty() && !rest.empty() && !rest.starts_with('/')) continue;
    if (file->link_target.empty()) {
      files.emplace_back(shown_as + rest, &*file);
      continue;
    }
    auto target = (fs::path(file->path).parent_path() / file->link_target / "").lexically_normal().parent_path();
    const auto before = files.size();
    add_files(manifest, target.string(), shown_as + rest, links_left - 1, files);
    if (files.size() == before && !file->from.empty() && fs::is_regular_file(file->from))
      throw input_error("staging.link-unresolved", fmt::format("cannot follow the link {}", file->from),
                        "point it straight at its file");
  }
}

std::map<std::string, std::uint64_t> sizes_below(aws::S3& s3, const aws::S3Uri& prefix) {
  std::map<std::string, std::uint64_t> sizes;
  try {
    for (const auto& object : s3.list(prefix)) sizes[object.key.substr(prefix.key.size())] = object.bytes;
  } catch (const aws::CallError& error) {
    if (!error.denied()) throw;
  }
  return sizes;
}

Files files_of(const bundle::Manifest& manifest) {
  constexpr int longest_link_chain = 16;
  Files files;
  add_files(manifest, "", "", longest_link_chain, files);
  return files;
}

void put_below(aws::S3& s3, Files files, const aws::S3Uri& prefix, const aws::PutOptions& options) {
  constexpr std::uint64_t large_file = 8 << 20;
  std::uint64_t total = 0;
  for (const auto& [name, file] : files) total += file->bytes;
  std::mutex mutex;
  std::uint64_t done = 0;
  const auto put_all = [&](const Files& some, std::size_t at_once) {
    const auto put = [&](std::size_t index) {
      const auto& [name, file] = some[index];
      const auto produce = [&](const aws::Sink& sink) {
        bundle::read_content(*file, [&](std::string_view bytes) {
          sink(bytes);
          const std::scoped_lock lock(mutex);
          s3.session().progress().bytes("uploading input", done += bytes.size(), total);
        });
      };
      s3.upload(prefix / name, produce, options, file->bytes);
    };
    parallel_for(some.size(), put, at_once);
  };
  // Small files wait on round trips. Large ones send several parts each, which all take memory.
  const auto large = std::ranges::partition(files, [](const auto& file) { return file.second->bytes <= large_file; });
  put_all({files.begin(), large.begin()}, 16);
  put_all({large.begin(), large.end()}, 2);
}

}  // namespace

bundle::Manifest scan_input(const fs::path& path, const std::string& key, Findings& findings) {
  std::error_code ignored;
  const auto name = fs::is_directory(path, ignored) ? "" : path.filename().string();
  return bundle::scan({.items = {{.from = path, .to = name, .key = key}}, .honour_ignore_files = false}, findings);
}

aws::S3Uri input_uri(const aws::S3Uri& root, const bundle::Manifest& manifest) {
  return root / "sortie-inputs" / manifest.digest / "";
}

void put_input(aws::S3& s3, const bundle::Manifest& manifest, const aws::S3Uri& root, const aws::PutOptions& options) {
  const auto prefix = input_uri(root, manifest);
  Files missing = files_of(manifest);
  const auto present = sizes_below(s3, prefix);
  std::erase_if(missing, [&](const auto& file) {
    return present.contains(file.first) && present.at(file.first) == file.second->bytes;
  });
  put_below(s3, std::move(missing), prefix, options);
}

void put_files(aws::S3& s3, const bundle::Manifest& manifest, const aws::S3Uri& prefix,
               const aws::PutOptions& options) {
  put_below(s3, files_of(manifest), prefix, options);
}

}  // namespace sortie::staging
