#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "aws/transport.hpp"

namespace sortie::aws {

enum class Route { by_environment, direct };

/// libcurl with reused connections. The SDK's own client cannot tell whether a failed request was sent, and lets
/// libcurl resend it silently.
class Http {
 public:
  Http();
  ~Http();

  /// Sends `headers` in place of the request's own.
  HttpReply send(const HttpRequest& request, const Headers& headers, Route route = Route::by_environment);

 private:
  struct Line;
  std::unique_ptr<Line> take_line();

  std::mutex mutex_;
  std::vector<std::unique_ptr<Line>> idle_;
};

/// Call once, before `sign`. It is much cheaper than the SDK's InitAPI, and starts no thread.
void start_signing();

/// The request's headers, and those of SigV4.
std::optional<Headers> sign(const HttpRequest& request);

/// Asks one of the SDK's credential providers, starting the SDK if need be. `http` must last as long as the process.
Credentials load_sdk_credentials(const CredentialRequest& request, Http& http);

}  // namespace sortie::aws
