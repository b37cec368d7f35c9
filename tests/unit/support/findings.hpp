#pragma once

#include <gmock/gmock.h>

#include <ostream>
#include <string>

#include "core/base/error.hpp"
#include "core/base/finding.hpp"

namespace sortie {

inline void PrintTo(const Finding& finding, std::ostream* out) {
  *out << name_of(finding.severity) << " [" << finding.code << "] " << finding.key << ": " << finding.message;
}

MATCHER_P3(IsFinding, severity, code, key, "") {
  return arg.severity == severity && arg.code == code && arg.key == key;
}

inline auto IsError(const std::string& code, const std::string& key) { return IsFinding(Severity::error, code, key); }
inline auto IsWarning(const std::string& code, const std::string& key) {
  return IsFinding(Severity::warning, code, key);
}
inline auto IsNote(const std::string& code, const std::string& key) { return IsFinding(Severity::note, code, key); }

/// Matches a callable that throws an Error with this code.
inline auto FailsWith(const std::string& code) { return testing::Throws<Error>(testing::Property(&Error::code, code)); }

}  // namespace sortie
