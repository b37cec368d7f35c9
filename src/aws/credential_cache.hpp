#pragma once

#include <functional>
#include <mutex>

#include "aws/transport.hpp"

namespace sortie::aws {

/// Keeps keys until they are about to expire or are refused. Any thread may call it.
class KeyCache {
 public:
  explicit KeyCache(std::function<Keys()> load) : load_(std::move(load)) {}

  Keys current();
  /// Asks the source again, unless another thread just has. True when there are now other keys than `refused`.
  bool replace(const Keys& refused);

 private:
  void reload();

  std::function<Keys()> load_;
  std::mutex mutex_;
  Keys keys_;
  Time asked_at_;
};

}  // namespace sortie::aws
