#include "job/metrics/pattern.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/format.h>
#include <pcre2.h>

#include <array>
#include <new>
#include <utility>

#include "core/base/text.hpp"

namespace sortie::metrics {
namespace {

// A few milliseconds of backtracking.
constexpr std::uint32_t most_steps = 1'000'000;
constexpr std::uint32_t most_heap_kib = 16 << 10;

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

PCRE2_SPTR units_of(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data()); }

}  // namespace

struct Pattern::Compiled {
  Owned<pcre2_code> code;
  Owned<pcre2_match_data> groups{pcre2_match_data_create_from_pattern(code.get(), nullptr), pcre2_match_data_free};
  Owned<pcre2_match_context> limits{pcre2_match_context_create(nullptr), pcre2_match_context_free};
};

Pattern::Pattern(std::unique_ptr<Compiled> compiled) : compiled_(std::move(compiled)) {}
Pattern::Pattern(Pattern&& other) noexcept = default;
Pattern& Pattern::operator=(Pattern&& other) noexcept = default;
Pattern::~Pattern() = default;

std::expected<Pattern, std::string> Pattern::compile(std::string_view text) {
  int error = 0;
  PCRE2_SIZE place = 0;
  Owned<pcre2_code> code(
      pcre2_compile(units_of(text), text.size(), PCRE2_UTF | PCRE2_MATCH_INVALID_UTF, &error, &place, nullptr),
      pcre2_code_free);
  if (!code) {
    std::array<PCRE2_UCHAR, 256> message{};
    pcre2_get_error_message(error, message.data(), message.size());
    return std::unexpected(fmt::format("{}, at character {}", reinterpret_cast<const char*>(message.data()),
                                       std::max<std::size_t>(1, character_count(text.substr(0, place)))));
  }
  pcre2_jit_compile(code.get(), PCRE2_JIT_COMPLETE);
  auto compiled = std::make_unique<Compiled>(std::move(code));
  if (!compiled->groups || !compiled->limits) throw std::bad_alloc();
  pcre2_set_match_limit(compiled->limits.get(), most_steps);
  pcre2_set_heap_limit(compiled->limits.get(), most_heap_kib);
  return Pattern(std::move(compiled));
}

bool Pattern::has_group() const { return pcre2_get_ovector_count(compiled_->groups.get()) > 1; }

Pattern::Match Pattern::find_in(std::string_view line) {
  auto& [code, groups, limits] = *compiled_;
  const int count = pcre2_match(code.get(), units_of(line), line.size(), 0, 0, groups.get(), limits.get());
  if (count < 0) return {count == PCRE2_ERROR_NOMATCH ? Outcome::absent : Outcome::too_costly};
  const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(groups.get());
  for (std::size_t group = has_group() ? 1 : 0; std::cmp_less(group, count); ++group) {
    const PCRE2_SIZE start = bounds[2 * group];
    if (start != PCRE2_UNSET) return {Outcome::found, line.substr(start, bounds[(2 * group) + 1] - start)};
  }
  return {};
}

}  // namespace sortie::metrics
