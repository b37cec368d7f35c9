#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "core/base/progress.hpp"

namespace sortie::remote {

struct Credentials {
  std::string username;
  std::string password;

  [[nodiscard]] bool empty() const { return username.empty() && password.empty(); }
};

/// A URL without its credentials, which is safe to show, and those credentials.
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

/// The URL without its credentials and its query, which may be a signature.
std::string shown_url(const std::string& url);

/// The cached copy of a file on the web, fetched with `curl` the first time. An HTTP 4xx answer is an input Error.
std::filesystem::path download(const std::string& url, std::uint64_t most_bytes, Progress& progress);

}  // namespace sortie::remote
