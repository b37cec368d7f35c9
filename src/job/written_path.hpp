#pragma once

#include <filesystem>
#include <string>

#include "core/config/value.hpp"

namespace sortie {

/// A path as the user wrote it, with the folder that it is relative to.
struct WrittenPath {
  std::string text;
  std::filesystem::path base;

  /// From a text value: relative to the file that holds it, or else to the working directory.
  static WrittenPath of(const Value& value);

  /// Absolute and normal, without a trailing slash. `file://` and `~/` are understood.
  [[nodiscard]] std::filesystem::path resolved() const;
  /// Whether it names the same place wherever the job file lies.
  [[nodiscard]] bool is_absolute() const;
  [[nodiscard]] bool is_s3() const { return text.starts_with("s3://"); }
  /// `s3://`, `https://` and the like, but not `file://`.
  [[nodiscard]] bool is_remote() const;
};

}  // namespace sortie
