#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <utility>

#include "aws/staging/download.hpp"
#include "core/base/cache.hpp"
#include "core/base/digest.hpp"
#include "core/base/files.hpp"
#include "core/base/interrupt.hpp"
#include "core/base/parallel.hpp"

namespace sortie::staging {
namespace {

// A cached file is given this time, 2000-01-01. With any other, a job has written to it through its link.
constexpr timespec untouched{.tv_sec = 946'684'800};

struct Wanted {
  aws::Object object;
  fs::path path;
};

class Mirror {
 public:
  Mirror(aws::S3& s3, std::string bucket) : s3_(s3), bucket_(std::move(bucket)) {}

  void fill(const std::vector<Wanted>& files) {
    constexpr std::size_t at_once = 8;
    make_cache_folder(Cache::s3);
    for (const auto& file : files) total_ += is_cached(file.object) ? 0 : file.object.bytes;
    parallel_for(files.size(), [&](std::size_t index) { place(files[index]); }, at_once);
  }

 private:
  /// Alone in a folder, whose time tells `sortie clean` when it was last used.
  [[nodiscard]] fs::path cached(const aws::Object& object) const {
    return cache_folder(Cache::s3) / digest_of(fmt::format("{}/{}\n{}", bucket_, object.key, object.etag)) / "object";
  }

  [[nodiscard]] bool is_cached(const aws::Object& object) const {
    struct stat about{};
    return !object.etag.empty() && ::stat(cached(object).c_str(), &about) == 0 && about.st_mtime == untouched.tv_sec &&
           std::cmp_equal(about.st_size, object.bytes);
  }

  void download(const aws::Object& object) {
    const aws::S3Uri uri{bucket_, object.key};
    AtomicFile file(cached(object), 0444);
    std::uint64_t bytes = 0;
    s3_.get(uri, [&](std::string_view piece) {
      file.write(piece);
      bytes += piece.size();
      const std::scoped_lock lock(mutex_);
      s3_.session().progress().bytes("downloading", std::min(done_ += piece.size(), total_), total_);
    });
    if (bytes != object.bytes)
      throw outside_error("staging.changed", uri.text() + " changed while it was downloaded", "run the job again");
    file.commit();
    ::utimensat(AT_FDCWD, cached(object).c_str(), std::array{untouched, untouched}.data(), 0);
  }

  void place(const Wanted& file) {
    throw_if_interrupted();
    if (!is_cached(file.object)) download(file.object);
    const fs::path source = cached(file.object);
    ::utimensat(AT_FDCWD, source.parent_path().c_str(), nullptr, 0);
    make_folders(file.path.parent_path());
    std::error_code error;
    fs::create_hard_link(source, file.path, error);
    // The cache may be on another disk.
    if (error) fs::copy_file(source, file.path, error);
    if (error) throw system_error("write", file.path.native(), error.value());
  }

  aws::S3& s3_;
  std::string bucket_;
  std::mutex mutex_;
  std::uint64_t done_ = 0;
  std::uint64_t total_ = 0;
};

std::vector<aws::Object> files_in(std::vector<aws::Object> listed) {
  // The console marks a folder with such a key.
  std::erase_if(listed, [](const aws::Object& object) { return object.key.ends_with('/'); });
  return listed;
}

/// Tried before listing, which needs a further permission.
std::optional<aws::Object> single_object(aws::S3& s3, const aws::S3Uri& uri) {
  if (uri.key.empty() || uri.key.ends_with('/')) return std::nullopt;
  try {
    auto object = s3.head(uri);
    if (object) object->key = uri.key;
    return object;
  } catch (const aws::CallError& error) {
    // A role that may only read below `KEY/` is denied here.
    if (!error.denied()) throw;
    return std::nullopt;
  }
}

}  // namespace

bool mirror_object(aws::S3& s3, const aws::S3Uri& uri, const fs::path& path) {
  auto object = s3.head(uri);
  if (!object) return false;
  object->key = uri.key;
  Mirror(s3, uri.bucket).fill({{*object, path}});
  return true;
}

bool mirror_channel(aws::S3& s3, const aws::S3Uri& uri, const fs::path& into) {
  std::size_t top = uri.key.rfind('/') + 1;
  std::vector<aws::Object> objects;
  if (const auto object = single_object(s3, uri)) {
    objects = {*object};
  } else if (objects = files_in(s3.list(uri / "")); !objects.empty()) {
    top = (uri / "").key.size();
  } else if (uri != uri / "") {
    objects = files_in(s3.list(uri));
  }

  std::vector<Wanted> files;
  for (auto& object : objects) {
    const fs::path below = fs::path(object.key.substr(std::min(top, object.key.size()))).relative_path();
    if (below.empty() || std::ranges::contains(split(below.native(), '/'), "..")) {
      s3.session().progress().say(fmt::format("left out {:?}, which would land outside its channel", object.key));
    } else {
      files.push_back({std::move(object), into / below});
    }
  }
  Mirror(s3, uri.bucket).fill(files);
  return !files.empty();
}

}  // namespace sortie::staging
