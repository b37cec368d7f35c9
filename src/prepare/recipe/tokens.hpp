#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/text.hpp"
#include "core/config/value.hpp"

namespace sortie::recipe {

/// A secret of a recipe. The saved recipe reads it from a variable, which the node gets as a secret.
struct Token {
  std::string key;  ///< dotted, in the recipe
  std::string variable;
  std::optional<std::string> value;  ///< absent when the recipe itself named the variable
};

/// Takes secrets out of a recipe. Until `reveal_references`, a private mark stands for each, which resolving copies
/// like any text.
class Tokens {
 public:
  /// Call before resolving, for literal secrets and `${oc.env:NAME}`, and after it, for those that references gave.
  void take_from(Value& recipe, bool is_resolved);
  /// Turns the marks into placeholders, which are written as `${oc.env:NAME}`.
  [[nodiscard]] Value reveal_references(Value recipe) const;
  /// For unresolved text that is shown or stored: each secret becomes `${oc.env:NAME}`.
  void conceal(Value& unresolved) const;
  /// For a text outside the recipe: each secret becomes asterisks. Returns one that it held, or null.
  const Token* mask_in(std::string& text) const;
  /// Whether the text is a secret, or enough of one to have been spliced into it.
  [[nodiscard]] bool has_part(const std::string& text) const;
  /// Whether a text of the resolved recipe holds a mark.
  static bool are_in(const std::string& resolved);

  [[nodiscard]] const std::vector<Token>& all() const { return tokens_; }
  [[nodiscard]] Strings values() const;

 private:
  /// The secrets that are only a part of a longer text.
  void take_from_within_texts(Value& recipe, bool is_resolved);
  const Token& token_for(const std::string& key, const std::string& value);

  std::vector<Token> tokens_;
};

}  // namespace sortie::recipe
