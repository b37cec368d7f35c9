#pragma once

#include <optional>

#include "core/base/descriptor.hpp"

namespace sortie {

/// An exclusive lock on a file. The kernel releases it however its holder dies, also over NFS, so a held lock proves
/// that its holder lives.
class FileLock {
 public:
  /// Waits for the lock. The file is created if need be.
  static FileLock acquire(const fs::path& path);
  static std::optional<FileLock> try_acquire(const fs::path& path);
  /// Looks without taking it.
  static bool is_held(const fs::path& path);

  /// A child that inherits the descriptor shares the lock.
  [[nodiscard]] const Descriptor& descriptor() const { return file_; }

 private:
  explicit FileLock(Descriptor file) : file_(std::move(file)) {}
  Descriptor file_;
};

}  // namespace sortie
