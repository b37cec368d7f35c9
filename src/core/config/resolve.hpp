#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/config/value.hpp"

namespace sortie::config {

/// A file whose content stands under a top-level key. Its references look there first, and then from the root.
struct IncludedFile {
  std::string key;
  std::shared_ptr<const Source> source;
};

struct ResolveOptions {
  /// Asked first for each reference from the root, with its steps: how names that are not in the file, such as
  /// `${paths.model}`, get a value. The answer is final and is not scanned.
  std::function<std::optional<Value>(std::span<const std::string> steps)> provide;
  /// Asked for a call of a resolver that is not built in, with its resolved arguments.
  std::function<std::optional<Value>(std::string_view name, std::span<const Value> arguments)> call;
  /// Told of each reference that is followed: the dotted key of the text that holds it, and the key that it names.
  std::function<void(const std::string& holder, const std::string& named)> on_reference;
  /// Further names for the root, as `recipes` in `${recipes.run.name}`.
  std::vector<std::string> root_aliases;
  /// Top-level keys that are copied unresolved. References into them still resolve.
  std::vector<std::string> deferred;
  IncludedFile included;
};

/// Resolves every `${...}` as OmegaConf does. Each value that cannot be resolved, or is still `???`, is one finding
/// (values that only depend on it add none) and becomes null. A result keeps the position of the text that asked for
/// it; a whole-value reference also keeps its target's spelling, and a container's children their own positions.
/// Passing a limit is an input Error.
Value resolve(const Value& root, Findings& findings, const ResolveOptions& options = {});

/// Whether a name looks like one of a shell's variables, such as `HOME`.
bool is_variable_name(std::string_view name);

}  // namespace sortie::config
