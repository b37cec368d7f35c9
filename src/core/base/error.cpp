#include "core/base/error.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <system_error>
#include <utility>

namespace sortie {
namespace {

const Finding& first_error(const Findings& findings) {
  const auto found = std::ranges::find(findings, Severity::error, &Finding::severity);
  return found == findings.end() ? findings.at(0) : *found;
}

}  // namespace

Error::Error(ErrorKind kind, Findings findings)
    : Error(kind, std::move(findings), kind == ErrorKind::input ? Cause::job : Cause::other) {}

Error::Error(ErrorKind kind, Findings findings, Cause cause)
    : std::runtime_error(first_error(findings).message), kind_(kind), cause_(cause), findings_(std::move(findings)) {}

const std::string& Error::code() const { return first_error(findings_).code; }

Error input_error(Finding finding) { return {ErrorKind::input, {std::move(finding)}}; }

Error input_error(std::string code, std::string message, std::string hint) {
  return input_error({.code = std::move(code), .message = std::move(message), .hint = std::move(hint)});
}

Error outside_error(std::string code, std::string message, std::string hint) {
  return outside_error(Cause::other, std::move(code), std::move(message), std::move(hint));
}

Error outside_error(Cause cause, std::string code, std::string message, std::string hint) {
  return {
      ErrorKind::outside, {{.code = std::move(code), .message = std::move(message), .hint = std::move(hint)}}, cause};
}

Error system_error(std::string_view action, std::string_view path, int error_number) {
  auto message = fmt::format("cannot {} {}: {}", action, path, std::generic_category().message(error_number));
  if (error_number == ENOSPC || error_number == EDQUOT) {
    return outside_error("system.disk-full", std::move(message),
                         "free some space there (`sortie clean` removes old runs), or point SORTIE_HOME and TMPDIR "
                         "at a larger disk");
  }
  return outside_error("system.failed", std::move(message));
}

}  // namespace sortie
