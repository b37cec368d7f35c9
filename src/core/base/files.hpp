#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/descriptor.hpp"

namespace sortie {

std::string read_file(const fs::path& path);
/// Empty only when there is no such file; any other failure is an Error.
std::optional<std::string> read_file_if_present(const fs::path& path);
/// At most `limit` bytes from `offset` on. A missing file is empty.
std::string read_range(const fs::path& path, std::uint64_t offset, std::size_t limit);

/// A file that appears whole at `commit`, or not at all. Its folder is made if need be.
class AtomicFile {
 public:
  explicit AtomicFile(fs::path path, unsigned mode = 0666);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes) const { file_.write(bytes); }
  void commit();

 private:
  fs::path path_;
  fs::path partial_;
  Descriptor file_;
};

/// Writes atomically.
void write_file(const fs::path& path, std::string_view bytes, unsigned mode = 0666);
void make_folders(const fs::path& path);
/// Makes the folder if need be, and keeps other users out of it.
void make_private_folder(const fs::path& path);
/// Empty when the folder is missing or unreadable.
std::vector<fs::path> entries_of(const fs::path& folder);
/// Whether `path` is `folder` or lies below it, once links are followed. Neither need exist.
bool lies_within(const fs::path& path, const fs::path& folder);
/// A fresh hidden name beside `path`, for a file or folder that is still being written.
fs::path draft_beside(const fs::path& path);
/// Whether the name is one of the temporary ones that Sortie uses while it writes or removes something.
bool is_draft(const fs::path& path);
/// Removes a file or a tree, read-only folders included. A missing path is fine.
void remove_tree(const fs::path& path);
/// Makes `to` a hard link to `from`, atomically. False where that cannot be done, as between two disks.
bool link_file(const fs::path& from, const fs::path& to);
/// Copies a folder's content over `to`, and never writes through a link that is already there. Links within `from`
/// stay links. A link to elsewhere in `owner`, a folder that may be removed later, is replaced by its content.
void copy_tree(const fs::path& from, const fs::path& to, const fs::path& owner = {});

/// A private folder that is removed with its content.
class TemporaryFolder {
 public:
  /// Below TMPDIR.
  TemporaryFolder();
  explicit TemporaryFolder(const fs::path& parent);
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

/// An exclusive lock on a file. The kernel releases it however its holder dies, also over NFS, so a held lock proves
/// that its holder lives.
class FileLock {
 public:
  /// Waits for the lock. The file is created if need be.
  static FileLock acquire(const fs::path& path);
  static std::optional<FileLock> try_acquire(const fs::path& path);
  /// Tests the lock without taking it.
  static bool is_held(const fs::path& path);

  /// A child that inherits the descriptor shares the lock.
  [[nodiscard]] const Descriptor& descriptor() const { return file_; }

 private:
  explicit FileLock(Descriptor file) : file_(std::move(file)) {}
  Descriptor file_;
};

}  // namespace sortie
