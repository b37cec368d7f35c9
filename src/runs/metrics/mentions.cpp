#include "runs/metrics/mentions.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace sortie::metrics {

std::optional<Number> take_number(std::string_view& text) {
  constexpr std::array<std::string_view, 6> wrappers{"tensor(", "np.float64(", "np.float32(", "'", "\"", "+"};
  std::string_view rest = text;
  for (const auto wrapper : wrappers) {
    if (rest.starts_with(wrapper)) rest.remove_prefix(wrapper.size());
  }
  double value = 0;
  const auto [end, error] = std::from_chars(rest.begin(), rest.end(), value);
  if (error != std::errc()) return std::nullopt;
  text = {end, rest.end()};
  return Number{value, std::string_view(rest.begin(), end).find_first_not_of("-0123456789") == std::string_view::npos};
}

bool Mentions::is_wanted(std::string_view name) const {
  return name.size() == wanted.size() && lower(name) == lower(wanted);
}

void Mentions::add(std::string name, Number number, Role role) {
  constexpr double largest_step = 1e15;
  if (is_wanted(name)) {
    all.push_back({std::string(wanted), number.value, Role::measure});
  } else if (role == Role::step || role == Role::epoch) {
    has_counter = true;
    const bool is_a_step = number.value >= 0 && number.value < largest_step && std::trunc(number.value) == number.value;
    if (role == Role::step && is_a_step && !step) step = static_cast<std::int64_t>(number.value);
  } else if (role != Role::label) {
    if (number.is_whole && (role == Role::fraction || role == Role::vague)) role = Role::unknown;
    all.push_back({std::move(name), number.value, role == Role::fraction ? Role::measure : role});
  }
}

bool Mentions::has(Role role) const { return std::ranges::contains(all, role, &Mention::role); }

bool has_plain_parent(std::string_view name) {
  const auto slash = name.find('/');
  if (slash == std::string_view::npos) return true;
  const std::string parent = lower(name.substr(0, slash));
  // Either way round, as in `train/loss` and `loss/train`.
  const auto is_data = [](Role role) { return role == Role::trained || role == Role::held_out; };
  return is_data(role_of(parent)) || parent == "metrics" || parent == "losses" ||
         (role_of(parent) == Role::measure &&
          (is_data(role_of(name.substr(slash + 1))) || name.substr(slash).starts_with("/dataloader_idx_")));
}

}  // namespace sortie::metrics
