#pragma once

#include <string>
#include <string_view>

namespace sortie::remote {

struct Credentials {
  std::string username;
  std::string password;

  [[nodiscard]] bool empty() const { return username.empty() && password.empty(); }
};

/// A URL that is safe to show, and what was taken out of it.
struct Address {
  std::string url;
  Credentials credentials;
  std::string user_info;  ///< as it was written
};

[[nodiscard]] bool is_web_address(std::string_view text);

/// Splits `https://USER:PASSWORD@host/path`. Any other kind of address stays whole: `ssh://git@host` holds no secret.
Address split_address(std::string_view text);

/// `https://host:port` of a web address.
std::string origin_of(std::string_view url);

}  // namespace sortie::remote
