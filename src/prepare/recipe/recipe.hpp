#pragma once

#include <string>

#include "prepare/recipe/collection.hpp"
#include "prepare/recipe/tokens.hpp"

namespace sortie::recipe {

/// What the user changes in a recipe.
struct Changes {
  Value overrides;  ///< nested, and not resolved
  Value deletions;  ///< dotted keys
  Value vars;       ///< resolved; for `${vars.*}`
};

/// A recipe, merged and resolved in one pass. No secret's value is left in it.
///
/// References start at the recipe's root, which `recipes` and `training` also name. A reference may also name
/// `base_results_dir`, `vars.*` or a placeholder of the job.
class Recipe {
 public:
  /// Findings have keys that start with `recipe.`.
  Recipe(Found found, const Changes& changes, Findings& findings);

  /// Replaces the values at dotted keys, and resolves again so that those which depend on them follow.
  void set(const Named<Value>& values);

  [[nodiscard]] const Found& source() const { return found_; }
  [[nodiscard]] const Tokens& tokens() const { return tokens_; }
  /// With the markers of placeholders, and the marks of tokens.
  [[nodiscard]] const Value& resolved() const { return resolved_; }
  [[nodiscard]] const Value& at(std::string_view dotted) const;
  /// As `resolved`, with `${...}` for each marker and token: for people.
  [[nodiscard]] Value readable() const;
  /// With its changes but not resolved, so that it can be stored and changed again.
  [[nodiscard]] Value merged() const;

  /// Gives each finding on a `recipe.` key the position of the recipe's own line, or of the override.
  void locate(Findings& findings) const;

 private:
  void resolve(Findings& findings);

  Found found_;
  Value vars_;
  Tokens tokens_;
  Value resolved_;
};

}  // namespace sortie::recipe
