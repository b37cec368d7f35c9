#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sortie::aws {

/// An object or a prefix. The key is plain text, never escaped.
struct S3Uri {
  std::string bucket;
  std::string key;

  /// Empty unless the text is `s3://BUCKET` or `s3://BUCKET/KEY`.
  static std::optional<S3Uri> parse(std::string_view text);
  /// The same, but an input Error (`s3.bad-uri`) for any other text.
  static S3Uri of(std::string_view text);

  [[nodiscard]] std::string text() const;
  /// Joins with exactly one slash. `uri / ""` is the prefix as a folder.
  S3Uri operator/(std::string_view below) const;
  bool operator==(const S3Uri&) const = default;
};

}  // namespace sortie::aws
