#include "core/base/timestamp.hpp"

#include <ctime>

namespace sortie {

std::optional<Time> parse_timestamp(const std::string& text) {
  std::tm parts{};
  const char* rest = ::strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (rest == nullptr) return std::nullopt;
  Milliseconds fraction{};
  if (*rest == '.') {
    ++rest;
    for (int worth = 100; *rest >= '0' && *rest <= '9'; ++rest, worth /= 10)
      fraction += Milliseconds((*rest - '0') * worth);
  }
  std::tm zone{};
  if ((*rest == '+' || *rest == '-') && ::strptime(rest, "%z", &zone) == nullptr) return std::nullopt;
  return Time(Seconds(::timegm(&parts) - zone.tm_gmtoff)) + fraction;
}

}  // namespace sortie
