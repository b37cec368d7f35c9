#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace sortie {

/// A text that the user wrote: a file, standard input or one argument.
struct Source {
  std::string name;    ///< as messages show it
  std::string text;    ///< UTF-8, without a byte order mark
  std::string folder;  ///< absolute; relative paths in the text start here
};

/// Lines and columns count from 1, columns in characters. Values that nobody wrote have no source.
struct Position {
  std::shared_ptr<const Source> source;
  int line = 0;
  int column = 0;
  int width = 0;  ///< characters to underline; 0 when unknown
};

enum class Severity { error, warning, note };

/// Something that the user should know about their input. `code` is stable: scripts and `allow` rely on it.
struct Finding {
  Severity severity = Severity::error;
  std::string code;
  std::string key;  ///< dotted, with list items as `a[0]`
  std::string message;
  std::string hint;
  Position position;
  std::string service_code;  ///< the name that a service gave this refusal, or would give it: `ResourceInUse`
};

using Findings = std::vector<Finding>;

std::string_view name_of(Severity severity);
bool has_errors(const Findings& findings);

/// Whether `name` is `parent` or lies below it: `a`, `a.b` and `a[0]` are all within `a`. Serves keys and codes.
bool is_within(std::string_view name, std::string_view parent);

}  // namespace sortie
