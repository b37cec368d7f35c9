#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <string_view>

#include "core/base/finding.hpp"

namespace sortie {

enum class ErrorKind {
  input,        ///< the user's mistake; nothing was submitted
  outside,      ///< an engine, a tool, the network or the disk failed
  interrupted,  ///< Ctrl-C
};

/// The one exception: whatever stops the work. It holds at least one finding.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, Findings findings);

  [[nodiscard]] ErrorKind kind() const { return kind_; }
  [[nodiscard]] const Findings& findings() const { return findings_; }
  /// The code of the first error among the findings.
  [[nodiscard]] const std::string& code() const;

 private:
  ErrorKind kind_;
  Findings findings_;
};

Error input_error(Finding finding);
Error input_error(std::string code, std::string message, std::string hint = {});
Error outside_error(std::string code, std::string message, std::string hint = {});

/// "cannot ACTION PATH: REASON" for a failed system call, with advice when the disk is full.
Error system_error(std::string_view action, std::string_view path, int error_number = errno);

}  // namespace sortie
