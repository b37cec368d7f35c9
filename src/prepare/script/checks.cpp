#include "prepare/script/checks.hpp"

#include <algorithm>

namespace sortie::script {

Findings check(const Job& job, const Reading& reading, const Findings& others) {
  Findings findings = reading.findings;
  if (reading.shell_script) check_directives(job, reading.shell_script, findings);
  // Under SageMaker's toolkit a shell splits the words, and scripts rely on that. An entry point of the container's own
  // gets none.
  const auto hides_the_words = [](const Finding& each) {
    return each.code == "toolkit.changes-argument" ||
           (each.severity == Severity::error && each.key == "argument_style");
  };
  if (std::ranges::any_of(others, hides_the_words) || job.document.contains("container_entry_point")) return findings;
  for (const Parser& parser : reading.parsers) check_arguments(job, parser, findings);
  // An argument whose value has a mistake was dropped, and only seems to be missing.
  const auto drops_words = [](const Finding& each) {
    return each.severity == Severity::error && (is_within(each.key, "hyperparameters") || is_within(each.key, "args"));
  };
  if (std::ranges::any_of(others, drops_words))
    std::erase_if(findings, [](const Finding& each) { return each.code == "script.missing-argument"; });
  return findings;
}

}  // namespace sortie::script
