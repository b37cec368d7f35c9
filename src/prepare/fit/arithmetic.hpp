#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "prepare/fit/rule.hpp"

/// Most rules say that one product divides another. These turn such a rule into a fault that shows the arithmetic, and
/// into suggested fixes. A rule with an unknown term passes.
namespace sortie::fit {

/// A named count in a rule.
struct Term {
  std::string name;
  Count value = 0;
  std::string key;     ///< empty for one that is worked out, or is not in the recipe
  bool fixed = false;  ///< no fix may change it: it is part of the model
};

using Terms = std::vector<Term>;

/// A parallel degree: 1 when absent.
Term degree(const Setup& setup, std::string_view key, std::string_view name = {});
/// A size that the user may choose, such as a batch.
Term chosen(const Setup& setup, std::string_view key, Count absent = 0);
/// A size that belongs to the model.
Term given(const Setup& setup, std::string_view key, Count absent = 0);
/// The world size over the degrees; unknown unless they divide it.
Term data_parallel_ranks(const Setup& setup, const Terms& degrees);

/// Saturates just above 10^18, where it divides nothing.
Count product(const Terms& terms);
Count rounded_up(Count dividend, Count divisor);
/// Nearest to `near` first.
std::vector<Count> divisors_of(Count number, Count near);
std::vector<Count> multiples_of(Count step, Count near);

/// "3 GPUs".
std::string amount(Count count, std::string_view noun);
/// "shard_degree 64 x tensor degree 2". Factors of 1 are left out.
std::string spelled(const Terms& terms);

Way by_trying(const std::string& key, std::vector<Count> values);
Way by_node_counts(const Setup& setup, std::vector<Count> counts);

void must_divide(const Terms& divisor, const Terms& whole, Faults& faults);
void must_divide_world(const Setup& setup, const Terms& degrees, Faults& faults);
void must_not_exceed(const Term& small, const Term& large, Faults& faults);
/// Checks that `batch` splits into whole micro-batches over `ranks`. The fixes include other node counts.
void must_split_batch(const Setup& setup, const Terms& batch, const Term& ranks, const Term& micro, Faults& faults);

}  // namespace sortie::fit
