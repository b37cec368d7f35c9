#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/base/finding.hpp"

namespace sortie::bundle {

/// A file or folder to pack.
struct Item {
  std::filesystem::path from;  ///< absolute, and it exists
  std::string to;              ///< its path in the archive; empty puts a folder's content at the top
  std::string key;             ///< the job key that findings about it name
};

/// A file that exists only in the archive.
struct GeneratedFile {
  std::string path;
  std::string content;
};

/// What goes into an archive. Where two give the same path, the later wins, and generated files win over items.
struct Contents {
  std::vector<Item> items;
  std::vector<GeneratedFile> generated;
  /// Off for data, which is packed whole. An item itself is packed even when a rule ignores it.
  bool honour_ignore_files = true;
  /// Absolute folders to leave out, such as Sortie's own when they lie inside the source.
  std::vector<std::filesystem::path> excluded;
};

struct File {
  std::string path;         ///< in the archive
  std::string from;         ///< empty for a generated file. A `path` would take five times the memory
  std::string content;      ///< a generated file's
  std::string link_target;  ///< set for a link that is kept as one
  bool executable = false;
  std::uint64_t bytes = 0;
  std::string digest;
};

/// An immutable list that its copies share: it may be very long, and every job of a sweep holds it.
class Files {
 public:
  Files(std::vector<File> files = {}) : files_(std::make_shared<const std::vector<File>>(std::move(files))) {}
  // Declared so that a move copies, and the pointer is never null.
  Files(const Files&) = default;
  Files& operator=(const Files&) = default;
  ~Files() = default;

  [[nodiscard]] auto begin() const { return files_->begin(); }
  [[nodiscard]] auto end() const { return files_->end(); }
  [[nodiscard]] std::size_t size() const { return files_->size(); }
  [[nodiscard]] bool empty() const { return files_->empty(); }
  const File& operator[](std::size_t index) const { return (*files_)[index]; }

 private:
  std::shared_ptr<const std::vector<File>> files_;
};

/// The files of an archive, sorted by path. `digest` depends on their paths, run bits and content, and nothing else.
struct Manifest {
  Files files;
  std::uint64_t bytes = 0;
  std::string digest;

  [[nodiscard]] const File* find(std::string_view path) const;
};

/// Lists and digests the files, changing nothing. It leaves out `.git`, what git ignores and what `.sortieignore`
/// lists, keeps links that stay inside and follows those that lead outside. Loops, broken links, unreadable files and a
/// large total are findings.
Manifest scan(const Contents& contents, Findings& findings);

/// Streams the scanned bytes to `take`. Throws an Error at the end if the file has changed since the scan.
void read_content(const File& file, const std::function<void(std::string_view)>& take);

/// The manifest with further scanned files, which win over its own of the same path.
Manifest with_files(const Manifest& manifest, const Files& more);

Manifest without_files(const Manifest& manifest, const std::function<bool(const File&)>& is_unwanted);

/// The files of an archive, sorted by path, without their digests. Those on disk have their size and run bit.
std::vector<File> list_files(const Contents& contents, Findings& findings);

}  // namespace sortie::bundle
