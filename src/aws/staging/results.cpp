#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

#include "aws/staging/download.hpp"
#include "core/base/files.hpp"
#include "core/base/parallel.hpp"
#include "core/bundle/archive.hpp"

namespace sortie::staging {
namespace {

/// Adapts `S3::get`, which pushes bytes, to libarchive, which pulls them. A thread downloads a few megabytes ahead.
class Download {
 public:
  Download(aws::S3& s3, const aws::S3Uri& uri) : thread_([this, &s3, uri] { download(s3, uri); }) {}
  Download(const Download&) = delete;
  Download& operator=(const Download&) = delete;
  ~Download() {
    const std::scoped_lock lock(mutex_);
    abandoned_ = true;
    changed_.notify_all();
  }

  /// Waits for bytes or for the end. Throws if the download failed.
  void await_bytes() {
    if (!unread_.empty()) return;
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return ended_ || !ahead_.empty(); });
    if (failure_) std::rethrow_exception(failure_);
    taken_ = std::exchange(ahead_, {});
    unread_ = taken_;
    changed_.notify_all();
  }

  /// Returns how many bytes came: 0 only at the end.
  std::size_t read(std::span<char> into) {
    await_bytes();
    const auto count = unread_.copy(into.data(), into.size());
    unread_.remove_prefix(count);
    return count;
  }

 private:
  void download(aws::S3& s3, const aws::S3Uri& uri) {
    std::exception_ptr failure;
    try {
      s3.get(uri, [this](std::string_view bytes) { offer(bytes); });
    } catch (...) {
      failure = std::current_exception();
    }
    const std::scoped_lock lock(mutex_);
    failure_ = failure;
    ended_ = true;
    changed_.notify_all();
  }

  void offer(std::string_view bytes) {
    constexpr std::size_t most_ahead = 4 << 20;
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return abandoned_ || ahead_.size() < most_ahead; });
    if (abandoned_) throw outside_error("staging.abandoned", "nobody reads the download any more");
    ahead_ += bytes;
    changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::string ahead_;
  bool ended_ = false;
  bool abandoned_ = false;
  std::exception_ptr failure_;
  std::string taken_;
  std::string_view unread_;
  std::jthread thread_;
};

/// Empty when the key would lead outside `into`, by `..` or through a link that is already there.
std::optional<fs::path> place_for(std::string_view key, const fs::path& into) {
  if (key.starts_with('/') || key.contains('\0')) return std::nullopt;
  auto path = into;
  for (const auto& step : split(key, '/')) {
    std::error_code absent;
    if (step == ".." || (path != into && fs::is_symlink(path, absent))) return std::nullopt;
    if (!step.empty() && step != ".") path /= step;
  }
  return path == into ? std::nullopt : std::optional(path);
}

}  // namespace

bool fetch_archive(aws::S3& s3, const aws::S3Uri& archive, const fs::path& into) {
  Download download(s3, archive);
  try {
    download.await_bytes();
  } catch (const aws::CallError& error) {
    if (error.is("NoSuchKey")) return false;
    throw;
  }
  Findings skipped;
  bundle::unpack([&](std::span<char> buffer) { return download.read(buffer); }, into, skipped);
  for (const auto& finding : skipped) s3.session().progress().say(finding.message);
  return true;
}

bool fetch_prefix(aws::S3& s3, const aws::S3Uri& prefix, const fs::path& into, Strings* written) {
  constexpr std::size_t at_once = 8;
  const auto folder = prefix / "";
  auto& progress = s3.session().progress();
  std::vector<std::pair<std::string, fs::path>> files;
  std::uint64_t total = 0;
  for (const auto& object : s3.list(folder)) {
    // The console marks a folder with such a key.
    if (object.key.ends_with('/') || !object.key.starts_with(folder.key)) continue;
    if (auto path = place_for(std::string_view(object.key).substr(folder.key.size()), into)) {
      if (written != nullptr) written->push_back(*path);
      files.emplace_back(object.key, std::move(*path));
      total += object.bytes;
    } else {
      progress.say(fmt::format("left out {:?}, which would land outside {}", object.key, into.string()));
    }
  }
  std::mutex mutex;
  std::uint64_t done = 0;
  const auto fetch = [&](std::size_t index) {
    AtomicFile file(files[index].second);
    try {
      s3.get({.bucket = folder.bucket, .key = files[index].first}, [&](std::string_view bytes) {
        file.write(bytes);
        const std::scoped_lock lock(mutex);
        progress.bytes("downloading", std::min(done += bytes.size(), total), total);
      });
      file.commit();
    } catch (const aws::CallError& error) {
      // A running job removes its older checkpoints.
      if (!error.is("NoSuchKey")) throw;
      progress.say(fmt::format("left out {:?}, which has just been removed", files[index].first));
    }
  };
  parallel_for(files.size(), fetch, at_once);
  return !files.empty();
}

}  // namespace sortie::staging
