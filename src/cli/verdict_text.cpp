#include "cli/verdict_text.hpp"

#include "cli/finding_text.hpp"

namespace sortie::cli {
namespace {

Exit print_all(Value plan, const Findings& findings, std::string_view after_errors, Console& console) {
  if (console.json()) {
    plan.set("findings", findings_value(findings));
    console.print_json(plan);
  } else {
    print_findings(findings, console);
    if (has_errors(findings)) console.print(findings_tally(findings).append(after_errors), Stream::err);
  }
  return has_errors(findings) ? Exit::bad_input : Exit::fine;
}

}  // namespace

void hide_secrets(const prepare::Draft& draft, Console& console) { console.mask().hide_those_of(draft.job().document); }

void print_findings(const Findings& findings, Console& console) {
  if (!findings.empty()) console.print(findings_text(findings) + "\n", Stream::err);
}

Exit print_verdict(Value plan, const Findings& findings, Console& console) {
  return print_all(std::move(plan), findings, ".\n", console);
}

Exit print_check(Value plan, const Findings& findings, Console& console) {
  const Exit exit = print_verdict(std::move(plan), findings, console);
  const auto tally = findings_tally(findings);
  if (exit == Exit::fine && !console.json())
    console.print(tally.empty() ? "No errors.\n" : "No errors, " + tally + ".\n");
  return exit;
}

Exit refuse_to_run(Value plan, const Findings& findings, Console& console) {
  return print_all(std::move(plan), findings, ". Nothing was uploaded or submitted.\n", console);
}

}  // namespace sortie::cli
