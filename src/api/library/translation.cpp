#include "api/library/translation.hpp"

#include <fmt/format.h>

namespace sortie::v1 {
namespace {

static_assert(std::to_underlying(Severity::error) == std::to_underlying(sortie::Severity::error) &&
              std::to_underlying(Severity::note) == std::to_underlying(sortie::Severity::note));

std::string text_of_all(const std::vector<Finding>& findings) {
  Strings texts;
  for (const auto& finding : findings) texts.push_back(to_string(finding));
  return join(texts, "\n");
}

}  // namespace

std::string_view version() { return SORTIE_VERSION; }

std::string to_string(const Finding& finding) {
  std::string place = finding.file.empty() ? "sortie" : finding.file;
  if (finding.line > 0) place += fmt::format(":{}:{}", finding.line, finding.column);
  return fmt::format("{}: {}: {}{} [{}]{}", place, name_of(static_cast<sortie::Severity>(finding.severity)),
                     finding.key.empty() ? "" : finding.key + ": ", finding.message, finding.code,
                     finding.hint.empty() ? "" : "\n  hint: " + finding.hint);
}

Error::Error(Kind kind, std::vector<Finding> findings)
    : std::runtime_error(text_of_all(findings)),
      kind_(kind),
      findings_(std::make_shared<const std::vector<Finding>>(std::move(findings))) {}

std::vector<Finding> translate(const Findings& findings) {
  std::vector<Finding> translated;
  for (const auto& finding : findings) {
    const Position& at = finding.position;
    translated.push_back({.severity = static_cast<Severity>(finding.severity),
                          .code = finding.code,
                          .key = finding.key,
                          .message = finding.message,
                          .hint = finding.hint,
                          .file = at.source ? at.source->name : "",
                          .line = at.source ? at.line : 0,
                          .column = at.source ? at.column : 0});
  }
  return translated;
}

Error translate(const sortie::Error& error) {
  return {error.kind() == ErrorKind::input ? Error::Kind::input : Error::Kind::outside, translate(error.findings())};
}

Findings ProgressRelay::masked(Findings findings) const {
  for (auto& finding : findings) {
    finding.message = mask_.applied_to(finding.message);
    finding.hint = mask_.applied_to(finding.hint);
  }
  return findings;
}

void ProgressRelay::say(std::string_view line) { output(std::string(line) + "\n"); }

void ProgressRelay::output(std::string_view bytes) {
  const std::scoped_lock lock(mutex_);
  if (options_.on_progress) options_.on_progress(mask_.applied_to(bytes));
}

}  // namespace sortie::v1
