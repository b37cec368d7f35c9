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

/// A copy of a file on the web, fetched with `curl` once for each launch, so that all jobs of a sweep get the same. An
/// HTTP 4xx answer is an input Error.
std::filesystem::path download(const std::string& url, std::uint64_t most_bytes, Progress& progress);

/// Starts a launch on this thread: each file is fetched anew.
void forget_downloads();

}  // namespace sortie::remote
