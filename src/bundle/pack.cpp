#include "bundle/pack.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>

#include "base/environment.hpp"
#include "base/files.hpp"
#include "base/parallel.hpp"
#include "base/random.hpp"
#include "bundle/gzip.hpp"
#include "bundle/tar.hpp"

namespace sortie::bundle {
namespace {

bool link_over(const fs::path& from, const fs::path& to) {
  const fs::path partial = to.parent_path() / (".partial-" + random_word(12));
  std::error_code error;
  fs::create_hard_link(from, partial, error);
  if (!error) fs::rename(partial, to, error);
  std::error_code ignored;
  fs::remove(partial, ignored);  // also left by a rename between two names of one file
  return !error;
}

void copy_over(const fs::path& from, const fs::path& to) {
  const Descriptor source = Descriptor::open(from, O_RDONLY);
  AtomicFile copy(to);
  std::array<char, 65536> buffer;
  while (const auto count = source.read(buffer)) copy.write({buffer.data(), count});
  copy.commit();
}

}  // namespace

void pack(const Manifest& manifest, const std::function<void(std::string_view)>& sink, Progress& progress) {
  // Less than this is packed in a blink, and gets no progress bar.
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
  gzip.write(std::string(2 * tar_block, '\0'));
  gzip.finish();
  if (reported > 0) progress.bytes("packing", manifest.bytes, manifest.bytes);
}

void store(const Manifest& manifest, const fs::path& destination, Progress& progress) {
  const fs::path cached = cache_folder() / "bundles" / (manifest.digest + ".tar.gz");
  // Its time is that of its last use, so that cleaning by age spares it.
  if (::utimensat(AT_FDCWD, cached.c_str(), nullptr, 0) != 0) {
    AtomicFile file(cached);
    pack(manifest, [&](std::string_view bytes) { file.write(bytes); }, progress);
    file.commit();
  }
  make_folders(fs::absolute(destination).parent_path());
  if (!link_over(cached, destination)) copy_over(cached, destination);
}

}  // namespace sortie::bundle
