#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/text.hpp"
#include "core/base/time.hpp"

// The whole interface of the AWS module. No exception crosses it in either direction.

namespace sortie::aws {

struct Credentials {
  std::string id;
  std::string secret;
  std::string token;
  std::optional<Time> expires;

  bool operator==(const Credentials&) const = default;
};

/// Names are in lower case.
using Headers = Named<std::string>;

struct HttpRequest {
  std::string method;
  std::string origin;  ///< `https://host:port`
  std::string target;  ///< path and query, already escaped
  Headers headers;
  std::string_view body;

  Credentials credentials;  ///< without them the request goes unsigned
  std::string signing_name;
  std::string signing_region;

  std::string ca_bundle;    ///< empty for the system's
  Milliseconds silence{};   ///< gives up when no byte moves for this long
  Milliseconds deadline{};  ///< gives up after this long in all; 0 for never
  /// A reused connection may have died unnoticed, which looks just like a lost answer.
  bool new_connection = false;
  /// Takes the body of a 2xx answer as it comes, with the answer's headers. False ends the exchange.
  std::function<bool(const Headers&, std::string_view)> on_body;
  /// Asked many times a second. True ends the exchange.
  std::function<bool()> cancelled;
};

struct HttpReply {
  enum class Fault { none, network, timeout, certificate, cancelled };
  Fault fault = Fault::none;
  std::string fault_text;
  bool sent = false;  ///< some of the request left this machine
  int status = 0;
  Headers headers;
  std::string body;
};

/// Credentials that only the AWS SDK knows how to get.
struct CredentialRequest {
  enum class Source { sso, login, container, instance };
  Source source = Source::sso;
  std::string profile;
  std::string region;
  std::string ca_bundle;
  std::string sso_origin;       ///< in place of AWS's own, if set
  std::string sso_oidc_origin;  ///< the same for renewing the token
};

/// Any thread may call it.
class Transport {
 public:
  virtual ~Transport() = default;

  /// Signs and sends, once.
  virtual HttpReply send(const HttpRequest& request) = 0;
  /// Queries the source, with no cache. The id is empty when it has none.
  virtual Credentials load_credentials(const CredentialRequest& request) = 0;
};

/// Loads the AWS module, once in a process.
Transport& module_transport();

/// Empty when absent.
inline std::string_view header(const Headers& headers, std::string_view name) {
  for (const auto& [key, value] : headers) {
    if (key == name) return value;
  }
  return {};
}

}  // namespace sortie::aws
