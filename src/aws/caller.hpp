#pragma once

#include "aws/credential_cache.hpp"
#include "aws/session.hpp"

namespace sortie::aws {

/// Sends requests with whatever keys it is given, and decides when to try again. A Session is this and its keys.
class Caller {
 public:
  Caller(const SessionOptions& options, Progress& progress);

  HttpReply send(const Request& request, const CallOptions& options, CredentialCache& keys) const;
  Value call(Service service, std::string_view operation, const Value& input, const CallOptions& options,
             CredentialCache& keys) const;
  /// The request as it goes to its endpoint, but for the keys.
  [[nodiscard]] HttpRequest address(const Request& request, const CallOptions& options) const;

  [[nodiscard]] Transport& transport() const { return transport_ ? *transport_ : *module_transport(); }
  [[nodiscard]] const Profile& profile() const { return profile_; }
  [[nodiscard]] const std::string& region() const { return region_; }
  [[nodiscard]] const std::string& ca_bundle() const { return ca_bundle_; }
  [[nodiscard]] Progress& progress() const { return progress_; }

 private:
  class Attempts;

  Profile profile_;
  std::string region_;
  std::string ca_bundle_;
  Seconds timeout_;
  std::optional<int> max_attempts_;
  std::shared_ptr<Transport> transport_;
  std::function<void(Milliseconds)> pause_;
  Progress& progress_;
};

}  // namespace sortie::aws
