#pragma once

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "prepare/draft.hpp"

/// How `check`, `plan` and `run` tell what they found. `plan` is what `--json` prints beside the findings.
namespace sortie::cli {

/// Keeps what looks like a secret in the job out of all that the console prints.
void hide_secrets(const prepare::Draft& draft, Console& console);

void print_findings(const Findings& findings, Console& console);
Exit print_verdict(Value plan, const Findings& findings, Console& console);
/// Also says so when all is well.
Exit print_check(Value plan, const Findings& findings, Console& console);
/// For findings with errors: also says that nothing was done.
Exit refuse_to_run(Value plan, const Findings& findings, Console& console);

}  // namespace sortie::cli
