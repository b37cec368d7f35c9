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

/// Why something failed, which decides whether a job is sent again, falls back or is given up.
enum class Cause {
  job,          ///< the job itself is at fault
  transient,    ///< the same may work in a while: throttling, an outage, a lost reply
  credentials,  ///< any job would fail until the user logs in again
  quota,        ///< the account may not have what the job asks for
  no_room,      ///< it may, once other jobs have ended. A group's jobs that get the same message wait in one line
  other,
};

/// The one exception: whatever stops the work. It holds at least one finding.
class Error : public std::runtime_error {
 public:
  /// The cause is `job` for an input error, and else `other`.
  Error(ErrorKind kind, Findings findings);
  Error(ErrorKind kind, Findings findings, Cause cause);

  [[nodiscard]] ErrorKind kind() const { return kind_; }
  [[nodiscard]] Cause cause() const { return cause_; }
  [[nodiscard]] const Findings& findings() const { return findings_; }
  /// The code of the first error among the findings.
  [[nodiscard]] const std::string& code() const;

 private:
  ErrorKind kind_;
  Cause cause_;
  Findings findings_;
};

Error input_error(Finding finding);
Error input_error(std::string code, std::string message, std::string hint = {});
Error outside_error(std::string code, std::string message, std::string hint = {});
Error outside_error(Cause cause, std::string code, std::string message, std::string hint = {});

/// "cannot ACTION PATH: REASON" for a failed system call, with advice when the disk is full.
Error system_error(std::string_view action, std::string_view path, int error_number = errno);

}  // namespace sortie
