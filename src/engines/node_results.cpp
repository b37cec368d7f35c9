#include "engines/node_results.hpp"

#include <algorithm>
#include <tuple>

namespace sortie::engines {

Status status_of_results(std::span<const Value> results) {
  if (results.empty()) return {.reason = "no node left a result"};
  const Value& decisive = *std::ranges::min_element(results, {}, [](const Value& result) {
    const std::string& outcome = result["outcome"].text();
    return std::tuple(outcome == "succeeded", outcome == "stopped", result["time"].number());
  });
  const std::string& outcome = decisive["outcome"].text();
  return {.state = outcome == "succeeded" ? State::succeeded
                   : outcome == "stopped" ? State::stopped
                                          : State::failed,
          .exit_code = static_cast<int>(decisive["exit_code"].integer()),
          .reason = decisive["reason"].text(),
          .outside_failure = outcome == "unready"};
}

}  // namespace sortie::engines
