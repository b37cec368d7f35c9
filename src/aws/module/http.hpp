#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "aws/transport.hpp"

namespace sortie::aws {

enum class Route { by_environment, direct };

/// libcurl with kept connections. The SDK's own client cannot tell whether a failed request was sent, and lets libcurl
/// send it again unasked.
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

}  // namespace sortie::aws
