#pragma once

#include <functional>
#include <mutex>

#include "aws/transport.hpp"

namespace sortie::aws {

/// Keeps keys until they are about to expire or are refused. Any thread may call it.
class CredentialCache {
 public:
  explicit CredentialCache(std::function<Credentials()> load) : load_(std::move(load)) {}

  Credentials current();
  /// Asks the source again, unless another thread just has. True when there are now other keys than `refused`.
  bool replace(const Credentials& refused);

 private:
  void reload();

  std::function<Credentials()> load_;
  std::mutex mutex_;
  Credentials credentials_;
  Time asked_at_;
};

}  // namespace sortie::aws
