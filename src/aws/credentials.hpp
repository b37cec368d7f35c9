#pragma once

#include <functional>
#include <mutex>

#include "aws/transport.hpp"

namespace sortie::aws {

class Session;

/// Keeps credentials until they are about to expire or are refused. Any thread may call it.
class CredentialCache {
 public:
  explicit CredentialCache(std::function<Credentials()> load) : load_(std::move(load)) {}

  Credentials current();
  /// Asks the source again, unless another thread just has. True when the credentials now differ from `refused`.
  bool replace(const Credentials& refused);

 private:
  void reload();

  std::function<Credentials()> load_;
  std::mutex mutex_;
  Credentials credentials_;
  Time asked_at_;
};

/// Reads credentials from the first configured source, in the AWS CLI's order. A configured source that fails is a
/// CallError: the next one could be another identity. `job_profile` wins over the environment.
///
/// The search is ours so that it can say why a source failed, and assume roles through `session`'s endpoints and CA
/// bundle. The SDK reads the credentials of SSO, `aws login`, containers and instance roles.
Credentials find_credentials(Session& session, const std::string& job_profile);

}  // namespace sortie::aws
