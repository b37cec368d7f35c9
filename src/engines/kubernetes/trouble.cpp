#include "engines/kubernetes/trouble.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "core/base/text.hpp"

namespace sortie::kubernetes {
namespace {

struct Sign {
  std::string_view phrase;
  Seconds patience;
  std::string_view hint;
};

constexpr Seconds at_once{0};
// Somebody may be about to make what is missing, or to push the image.
constexpr Seconds after_a_while{600};
constexpr std::string_view rules_hint = "leave out what the namespace's rules forbid, or choose another namespace";
constexpr std::string_view limits_hint = "change kubernetes.resources and kubernetes.limits to suit the namespace";
constexpr std::string_view missing_hint = "check its name, and the namespace";
constexpr std::string_view image_hint = "check image_uri, kubernetes.pull_policy and kubernetes.pull_secrets";

/// The first that matches counts.
constexpr std::array signs{
    Sign{"container has runAsNonRoot", at_once,
         "use an image whose USER is a number other than 0, or set spec.securityContext.runAsUser in "
         "kubernetes.pod_patch"},
    Sign{"violates PodSecurity", at_once, rules_hint},
    Sign{"security context constraint", at_once, rules_hint},
    Sign{"must specify", at_once, "the quota wants these named: set kubernetes.limits, as {cpu: 8, memory: 64Gi}"},
    Sign{" usage per ", at_once, limits_hint},  // a LimitRange
    Sign{" ratio per ", at_once, limits_hint},
    Sign{"denied the request", at_once, rules_hint},  // a webhook
    Sign{"denied request", at_once, rules_hint},      // a ValidatingAdmissionPolicy
    Sign{" is invalid", at_once, "check kubernetes.pod_patch"},
    Sign{"InvalidImageName", at_once, image_hint},
    Sign{"\"sh\": executable file not found", at_once, "set kubernetes.transfer_image to an image that has sh"},
    Sign{"ErrImageNeverPull", after_a_while, image_hint},
    Sign{"pull access denied", after_a_while, image_hint},
    Sign{"no basic auth credentials", after_a_while, image_hint},
    Sign{"401 Unauthorized", after_a_while, image_hint},
    Sign{"403 Forbidden", after_a_while, image_hint},
    Sign{"code = NotFound", after_a_while, image_hint},
    Sign{"not found", after_a_while, missing_hint},
    Sign{"couldn't find key", after_a_while, missing_hint},
    Sign{"no PriorityClass", after_a_while, missing_hint},
    Sign{"hostPath type check failed", after_a_while, "check the host_path in kubernetes.volumes"},
};

/// From "exceeded quota: NAME, requested: A=1,B=2, used: A=4,B=0, limited: A=4,B=1".
Strings amounts_after(const std::string& words, std::string_view title) {
  const auto found = words.find(title);
  if (found == std::string::npos) return {};
  const auto start = found + title.size();
  Strings amounts = split(words.substr(start, words.find_first_of(" \n", start) - start), ',');
  for (auto& amount : amounts) amount.erase(0, amount.find('=') + 1);
  return amounts;
}

bool could_ever_fit(const std::string& words, int pods) {
  const Strings requested = amounts_after(words, "requested: ");
  const Strings limited = amounts_after(words, "limited: ");
  for (std::size_t index = 0; index < std::min(requested.size(), limited.size()); ++index) {
    if (!fits(requested[index], pods, limited[index])) return false;
  }
  return true;
}

}  // namespace

std::optional<Trouble> trouble_in(const std::string& words, Seconds waited, int pods) {
  if (words.contains("exceeded quota")) {
    if (could_ever_fit(words, pods)) return std::nullopt;
    return Trouble{words, fmt::format("{} can never fit: {}", counted(pods, "such pod"), quota_hint), Cause::quota};
  }
  // A webhook may keep a quota of its own.
  if (words.contains(" denied ") && lower(words).contains("quota")) return std::nullopt;
  const auto sign = std::ranges::find_if(signs, [&](const Sign& each) { return words.contains(each.phrase); });
  if (sign == signs.end() || waited < sign->patience) return std::nullopt;
  return Trouble{words, std::string(sign->hint)};
}

std::optional<double> parse_quantity(std::string_view text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
  const std::string_view unit = text.substr(digits.size());
  double number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc() || end != digits.end()) return std::nullopt;
  if (unit.empty()) return number;
  if (unit == "m") return number / 1000;
  if (const auto power = parse_integer(unit.substr(1)); power && (unit[0] == 'e' || unit[0] == 'E'))
    return number * std::pow(10, *power);
  const bool is_binary = unit.substr(1) == "i";
  const auto step = std::string_view(is_binary ? "KMGTPE" : "kMGTPE").find(unit[0]);
  if (step == std::string_view::npos || (unit.size() > 1 && !is_binary)) return std::nullopt;
  return number * std::pow(is_binary ? 1024 : 1000, step + 1);
}

bool fits(std::string_view share, int count, std::string_view limit) {
  constexpr double rounding = 1 + 1e-9;  // three times 100m is 300m
  const auto most = parse_quantity(limit);
  return !most || parse_quantity(share).value_or(0) * count <= *most * rounding;
}

}  // namespace sortie::kubernetes
