#pragma once

#include <string_view>

#include "core/config/source_text.hpp"

namespace sortie::config {

/// libyaml's account of a mistake. Lines and columns count from 1.
struct YamlProblem {
  std::string_view problem;
  std::string_view context;  ///< what it was reading, which starts at the context's line and column
  int line = 0;
  int column = 0;
  int context_line = 0;
  int context_column = 0;
};

/// The input Error for it: the likely cause in the user's terms and a fix where one is known, else libyaml's words.
Error syntax_error(const SourceText& passage, const YamlProblem& problem);

/// Throws for an unquoted scalar that YAML accepts but that a word processor has spoilt: curly quotes used as quotes,
/// non-breaking spaces used as syntax, invisible characters, a dash for a hyphen. Also for a `//` comment.
void refuse_lookalikes(std::string_view plain, bool is_whole_document, const Position& position);

Error container_key_error(Position position);

}  // namespace sortie::config
