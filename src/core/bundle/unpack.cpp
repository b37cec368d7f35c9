#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/interrupt.hpp"
#include "core/base/platform.hpp"
#include "core/base/text.hpp"
#include "core/bundle/archive.hpp"

namespace sortie::bundle {
namespace {

// libarchive is loaded at its first use: linking it would add 3 ms to every command.
#define LIBARCHIVE(function)                                                                        \
  [] {                                                                                              \
    static void* const found = library_function("libarchive.so.13", #function, "unpacks archives"); \
    return reinterpret_cast<decltype(&(function))>(found);                                          \
  }()

constexpr std::size_t buffer_bytes = std::size_t{1} << 18;

struct Entry {
  std::string path;
  std::string link_target;
  std::string same_file_as;  ///< set for a hard link
  mode_t mode = 0;
};

class Reader {
 public:
  explicit Reader(const Pull& pull)
      : pull_(pull), archive_(LIBARCHIVE(archive_read_new)(), LIBARCHIVE(archive_read_free)) {
    LIBARCHIVE(archive_read_support_filter_gzip)(archive_.get());
    LIBARCHIVE(archive_read_support_format_tar)(archive_.get());
    if (LIBARCHIVE(archive_read_open)(archive_.get(), this, nullptr, supply, nullptr) != ARCHIVE_OK) fail();
  }

  std::optional<Entry> next() {
    archive_entry* entry = nullptr;
    const int status = LIBARCHIVE(archive_read_next_header)(archive_.get(), &entry);
    if (status == ARCHIVE_EOF && !failure_) return std::nullopt;
    // It warns of a name that is not in the locale's character set, and then hands on its bytes.
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) fail();
    const auto text = [](const char* maybe) { return maybe != nullptr ? maybe : ""; };
    return Entry{.path = text(LIBARCHIVE(archive_entry_pathname)(entry)),
                 .link_target = text(LIBARCHIVE(archive_entry_symlink)(entry)),
                 .same_file_as = text(LIBARCHIVE(archive_entry_hardlink)(entry)),
                 .mode = LIBARCHIVE(archive_entry_mode)(entry)};
  }

  /// The next piece of the entry's content; empty at its end.
  std::string_view read() {
    throw_if_interrupted();
    const auto count = LIBARCHIVE(archive_read_data)(archive_.get(), content_.data(), content_.size());
    if (count < 0) fail();
    return {content_.data(), static_cast<std::size_t>(count)};
  }

 private:
  // An exception must not cross libarchive's frames.
  static la_ssize_t supply(archive* /*unused*/, void* self, const void** bytes) {
    Reader& reader = *static_cast<Reader*>(self);
    *bytes = reader.input_.data();
    try {
      return static_cast<la_ssize_t>(reader.pull_(reader.input_));
    } catch (...) {
      reader.failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  [[noreturn]] void fail() const {
    if (failure_) std::rethrow_exception(failure_);
    const char* reason = LIBARCHIVE(archive_error_string)(archive_.get());
    throw outside_error("bundle.damaged", fmt::format("this is not a whole .tar.gz archive: {}",
                                                      reason != nullptr ? reason : "it ends early"));
  }

  const Pull& pull_;
  std::vector<char> input_ = std::vector<char>(buffer_bytes);
  std::vector<char> content_ = std::vector<char>(buffer_bytes);
  std::exception_ptr failure_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

Strings steps_of(const std::string& path) {
  Strings steps = split(path, '/');
  std::erase_if(steps, [](const std::string& step) { return step.empty() || step == "."; });
  return steps;
}

/// Where an archive's path lies in the folder. Empty when it would leave the folder or pass through a link.
std::optional<fs::path> place_of(const std::string& path, fs::path place) {
  if (path.starts_with('/')) return std::nullopt;
  for (const auto& step : steps_of(path)) {
    if (std::error_code absent; step == ".." || fs::is_symlink(place, absent)) return std::nullopt;
    place /= step;
  }
  return place;
}

// Only a leading `..` is sure to climb real folders; a later one may follow another link.
bool link_stays_inside(const Entry& entry) {
  const Strings steps = steps_of(entry.link_target);
  const auto descent = std::ranges::find_if(steps, [](const std::string& step) { return step != ".."; });
  return !entry.link_target.empty() && !entry.link_target.starts_with('/') &&
         std::find(descent, steps.end(), "..") == steps.end() &&
         descent - steps.begin() < std::ssize(steps_of(entry.path));
}

// Not an AtomicFile: waiting for the disk after each of thousands of files takes minutes. O_EXCL follows no link.
void write_content(Reader& reader, const fs::path& place, bool executable) {
  make_folders(place.parent_path());
  std::error_code ignored;
  fs::remove(place, ignored);
  Descriptor file = Descriptor::open(place, O_WRONLY | O_CREAT | O_EXCL, executable ? 0777 : 0666);
  try {
    for (auto piece = reader.read(); !piece.empty(); piece = reader.read()) file.write(piece);
    file.close();
  } catch (...) {
    fs::remove(place, ignored);
    throw;
  }
}

/// Returns why the entry is skipped, if it is.
std::string_view extract(Reader& reader, const Entry& entry, const fs::path& into) {
  const auto place = place_of(entry.path, into);
  if (!place) return "its path leads outside the folder, or through a link";
  std::error_code error;
  const bool is_folder_now = fs::is_directory(fs::symlink_status(*place, error));
  if (S_ISDIR(entry.mode)) {
    if (!is_folder_now) fs::remove(*place, error);
    make_folders(*place);
    return {};
  }
  if (is_folder_now) return "a folder has the same name";
  const auto original = place_of(entry.same_file_as, into);
  if (!entry.same_file_as.empty()) {
    if (!original || !fs::is_regular_file(fs::symlink_status(*original, error)))
      return "it is a hard link to no file in the folder";
    if (original == place) return {};
  } else if (S_ISLNK(entry.mode)) {
    if (!link_stays_inside(entry)) return "it is a link that leads outside the folder";
  } else if (S_ISREG(entry.mode)) {
    write_content(reader, *place, (entry.mode & S_IXUSR) != 0);
    return {};
  } else {
    return "it is a device, a pipe or a socket";
  }
  make_folders(place->parent_path());
  fs::remove(*place, error);
  if (entry.same_file_as.empty()) {
    fs::create_symlink(entry.link_target, *place, error);
  } else {
    fs::create_hard_link(*original, *place, error);
  }
  if (error) throw system_error("write", place->native(), error.value());
  return {};
}

}  // namespace

void unpack(const Pull& pull, const fs::path& into, Findings& findings) {
  Reader reader(pull);
  make_folders(into);
  const fs::path folder = fs::canonical(into);
  while (const auto entry = reader.next()) {
    const auto reason = extract(reader, *entry, folder);
    if (reason.empty()) continue;
    findings.push_back({.severity = Severity::warning,
                        .code = "bundle.skipped-entry",
                        .message = fmt::format("{} was not unpacked: {}", entry->path, reason)});
  }
}

void unpack(const fs::path& archive, const fs::path& into, Findings& findings) {
  const Descriptor file = Descriptor::open(archive, O_RDONLY);
  unpack([&](std::span<char> buffer) { return file.read(buffer); }, into, findings);
}

}  // namespace sortie::bundle
