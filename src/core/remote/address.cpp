#include "core/remote/address.hpp"

#include "core/base/percent.hpp"

namespace sortie::remote {
namespace {

std::size_t start_of_host(std::string_view url) { return url.find("://") + 3; }

}  // namespace

bool is_web_address(std::string_view text) { return text.starts_with("https://") || text.starts_with("http://"); }

std::string origin_of(std::string_view url) { return std::string(url.substr(0, url.find('/', start_of_host(url)))); }

Address split_address(std::string_view text) {
  const auto at = is_web_address(text) ? origin_of(text).rfind('@') : std::string::npos;
  if (at == std::string::npos) return {.url = std::string(text)};
  const auto start = start_of_host(text);
  const auto user_info = text.substr(start, at - start);
  const auto colon = user_info.find(':');
  return {.url = std::string(text.substr(0, start)).append(text.substr(at + 1)),
          .credentials = {percent_decoded(user_info.substr(0, colon)),
                          colon == std::string_view::npos ? "" : percent_decoded(user_info.substr(colon + 1))},
          .user_info = std::string(user_info)};
}

}  // namespace sortie::remote
