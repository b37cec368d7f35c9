#include "core/config/limits.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace sortie::config {
namespace {

struct Refusal {
  const char* code;
  const char* message;
  const char* hint;
};

// In the order of `Limit`.
constexpr std::array refusals{
    Refusal{"limit.file-size", "the file is larger than the limit of 16 MiB",
            "keep data in files of its own, and give their paths"},
    Refusal{"limit.nesting", "nesting is deeper than the limit of 256 levels", "look for brackets that never close"},
    Refusal{"limit.reference-chain", "a chain of references is longer than the limit of 256",
            "refer to the value at the chain's end directly"},
    Refusal{"limit.values", "with aliases and references expanded, there are more values than the limit of 1,000,000",
            "look for lists or maps that repeat one another, and keep data in files of its own"},
    Refusal{"limit.text", "with aliases and references expanded, there is more text than the limit of 64 MiB",
            "look for texts that repeat one another"},
    Refusal{"limit.brackets", "inside more than 16 brackets there are more keys and values than the limit of 50,000",
            "look for brackets that never close, or nest by indenting"},
};

}  // namespace

Error limit_error(Limit limit, Position position, std::string key) {
  const Refusal& refusal = refusals.at(std::to_underlying(limit));
  return input_error({.code = refusal.code,
                      .key = std::move(key),
                      .message = refusal.message,
                      .hint = refusal.hint,
                      .position = std::move(position)});
}

void Extent::add(const Extent& other) {
  values += other.values;
  bytes += other.bytes;
}

void Extent::include(const Extent& child) {
  add(child);
  depth = std::max(depth, child.depth + 1);
}

void Extent::check(const Position& position) const {
  if (depth > most_depth) throw limit_error(Limit::nesting, position);
  if (values > most_values) throw limit_error(Limit::values, position);
  if (bytes > most_text_bytes) throw limit_error(Limit::text, position);
}

Extent extent_of(const Value& value) {
  Extent extent{.bytes = value.text().size(), .depth = value.is_container() ? 1U : 0U};
  for (const Value& item : value.items()) extent.include(extent_of(item));
  for (const auto& entry : value.entries()) {
    extent.bytes += entry.key.size();
    extent.include(extent_of(entry.value));
  }
  return extent;
}

}  // namespace sortie::config
