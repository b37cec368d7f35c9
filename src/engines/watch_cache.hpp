#pragma once

#include <functional>
#include <mutex>
#include <string>

#include "engines/run_ref.hpp"

namespace sortie::engines {

/// For an engine that needs a call of its own to learn a running job's stall and restarts. It makes that call seldom.
class WatchCache {
 public:
  /// `read` gives the first node's watch.json. If it fails, the status stays as it is.
  void add_to(Status& status, const RunRef& run, const std::function<Value()>& read);

 private:
  std::mutex mutex_;
  std::string run_;
  Time read_at_;
  Value state_;
};

/// Whether the job may restart, or be ended for a stall.
bool has_watch_keys(const RunRef& run);

}  // namespace sortie::engines
