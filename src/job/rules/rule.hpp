#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "core/base/finding.hpp"

namespace sortie::rules {

/// Takes what a rule finds, and adds the rule's code and severity. The key's position is added later.
class Report {
 public:
  struct Fault {
    std::string key;
    std::string message;
    std::string hint;
  };

  Report(Findings& findings, std::string_view code, Severity severity)
      : findings_(findings), code_(code), severity_(severity) {}

  void add(Fault fault) {
    findings_.push_back(
        {severity_, std::string(code_), std::move(fault.key), std::move(fault.message), std::move(fault.hint)});
  }

 private:
  Findings& findings_;
  std::string_view code_;
  Severity severity_;
};

/// One row of a table of rules. The function knows the mistake; the row gives its code and severity.
template <class... Subjects>
struct Rule {
  std::string_view code;
  Severity severity;
  void (*find)(const Subjects&..., Report&);
};

template <class Rules, class... Subjects>
void apply_rules(const Rules& rules, Findings& findings, const Subjects&... subjects) {
  for (const auto& rule : rules) {
    Report report(findings, rule.code, rule.severity);
    rule.find(subjects..., report);
  }
}

}  // namespace sortie::rules
