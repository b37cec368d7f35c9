#pragma once

#include <expected>
#include <map>
#include <string>

#include "core/base/progress.hpp"

namespace sortie::aws {

/// SageMaker's on-demand training prices, from AWS's Price List API and kept in the cache. Never estimated.
class Prices {
 public:
  enum class Asking { never, for_a_cap, always };

  explicit Prices(Progress& progress) : progress_(progress) {}

  /// By default only the cache is read, so that `plan` stays offline.
  void allow(Asking asking) { asking_ = asking; }

  struct Question {
    std::string instance_type;
    std::string region;
    std::string profile;
    bool for_a_cap = false;
  };
  /// USD for one instance and one hour, or why that is not known.
  std::expected<double, std::string> per_hour(const Question& question);

 private:
  std::expected<double, std::string> look_up(const Question& question, bool may_ask);

  Progress& progress_;
  Asking asking_ = Asking::never;
  std::map<std::string, std::expected<double, std::string>> answered_;
};

}  // namespace sortie::aws
