#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <bit>

#include "core/base/cache.hpp"
#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/interrupt.hpp"
#include "core/base/parallel.hpp"
#include "core/bundle/archive.hpp"
#include "core/bundle/gzip.hpp"
#include "core/bundle/tar.hpp"

namespace sortie::bundle {
namespace {

// Archives may be hard links to each other, so a write to one would reach other runs.
constexpr unsigned read_only = 0444;

void pass_on(const Descriptor& source, const std::function<void(std::string_view)>& sink) {
  std::array<char, 65536> buffer;
  while (const auto count = source.read(buffer)) {
    throw_if_interrupted();
    sink({buffer.data(), count});
  }
}

void copy_over(const fs::path& from, const fs::path& to) {
  AtomicFile copy(to, read_only);
  pass_on(Descriptor::open(from, O_RDONLY), [&](std::string_view bytes) { copy.write(bytes); });
  copy.commit();
}

/// Links or copies an archive to or from the cache. Failure is no error: the cache may be cleaned at any moment.
bool share(const fs::path& from, const fs::path& to, Purpose purpose) {
  // A copy of a larger one for every run would fill a home folder.
  constexpr std::uintmax_t most_copied_bytes = 32'000'000;
  try {
    make_cache_folder(Cache::bundles);
    std::error_code unknown_size;
    const bool needs_own_copy = purpose == Purpose::keep && fs::file_size(from, unknown_size) <= most_copied_bytes;
    if (needs_own_copy || !link_file(from, to)) copy_over(from, to);
    return true;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::interrupted) throw;
    return false;
  }
}

fs::path cached_archive(const Manifest& manifest) {
  return cache_folder(Cache::bundles) / (manifest.digest + ".tar.gz");
}

/// Closed unless the cache has the archive whole. A gzip file ends with its unpacked size, modulo 2^32.
Descriptor open_cached(const Manifest& manifest) {
  const fs::path path = cached_archive(manifest);
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC), path.string());
  struct stat status{};
  std::uint32_t size = 0;
  constexpr off_t width = sizeof size;
  if (!file || ::fstat(file.number(), &status) != 0 ||
      ::pread(file.number(), &size, width, status.st_size - width) != width ||
      (std::endian::native == std::endian::little ? size : std::byteswap(size)) !=
          static_cast<std::uint32_t>(tar_size(manifest)))
    return {};
  return file;
}

}  // namespace

void pack(const Manifest& manifest, const std::function<void(std::string_view)>& sink, Progress& progress) {
  // Less than this needs no progress bar.
  constexpr std::uint64_t report_every = 16'000'000;
  GzipWriter gzip(sink, core_count());
  std::uint64_t done = 0;
  std::uint64_t reported = 0;
  const auto write_content = [&](std::string_view piece) {
    gzip.write(piece);
    done += piece.size();
    if (done - reported < report_every || done == manifest.bytes) return;
    reported = done;
    progress.bytes("packing", done, manifest.bytes);
  };
  for (const auto& file : manifest.files) {
    gzip.write(tar_header(file));
    read_content(file, write_content);
    gzip.write(tar_padding(file.bytes));
  }
  gzip.write(tar_end());
  gzip.finish();
  if (reported > 0) progress.bytes("packing", manifest.bytes, manifest.bytes);
}

void send(const Manifest& manifest, const std::function<void(std::string_view)>& sink, Progress& progress) {
  const Descriptor cached = open_cached(manifest);
  if (cached) return pass_on(cached, sink);
  pack(manifest, sink, progress);
}

void store(const Manifest& manifest, const fs::path& destination, Progress& progress, Purpose purpose) {
  const fs::path cached = cached_archive(manifest);
  make_folders(fs::absolute(destination).parent_path());
  // Its time is that of its last use, so that cleaning by age spares it.
  if (open_cached(manifest) && ::utimensat(AT_FDCWD, cached.c_str(), nullptr, 0) == 0 &&
      share(cached, destination, purpose))
    return;
  AtomicFile file(destination, read_only);
  pack(manifest, [&](std::string_view bytes) { file.write(bytes); }, progress);
  file.commit();
  share(destination, cached, purpose);
}

}  // namespace sortie::bundle
