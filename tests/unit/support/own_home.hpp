#pragma once

#include <gmock/gmock.h>

#include <cstdlib>

#include "core/base/environment.hpp"
#include "core/base/files.hpp"
#include "core/base/manual_clock.hpp"
#include "support/findings.hpp"

namespace sortie {

/// A test with an empty SORTIE_HOME, and a clock that moves only when the test or a pause moves it.
class OwnHome : public testing::Test {
 protected:
  OwnHome() { ::setenv("SORTIE_HOME", home.path().c_str(), 1); }
  ~OwnHome() override { saved_ ? ::setenv("SORTIE_HOME", saved_->c_str(), 1) : ::unsetenv("SORTIE_HOME"); }

  TemporaryFolder home;
  ManualClock clock{time_from_seconds(1'800'000'000)};

 private:
  std::optional<std::string> saved_ = variable("SORTIE_HOME");
};

}  // namespace sortie
