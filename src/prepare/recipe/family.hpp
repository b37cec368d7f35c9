#pragma once

#include <string>
#include <string_view>

#include "core/config/value.hpp"

namespace sortie::recipe {

/// Which training code a recipe is written for.
struct Route {
  std::string family;   ///< as in families/, or `mtrl`
  std::string variant;  ///< chooses among the family's scripts; empty when the recipe gives no clue
};

/// The job's facts that help to choose a family, besides the recipe itself.
struct Circumstances {
  std::string path;  ///< the recipe's name in a collection, if known
  bool on_sagemaker = false;
  bool on_trainium = false;
  bool has_own_program = false;
};

Route route(const Value& recipe, const Circumstances& circumstances);

/// "Nova's PPO": for messages.
std::string_view title_of(std::string_view family);

/// The recipe's keys that count its nodes, and its processes on each: the one that decides comes first.
std::vector<std::string> node_count_keys(std::string_view family);
std::vector<std::string> process_count_keys();

}  // namespace sortie::recipe
