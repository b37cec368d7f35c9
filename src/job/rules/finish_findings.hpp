#pragma once

#include "core/base/text.hpp"
#include "core/config/value.hpp"

namespace sortie::rules {

/// Makes findings ready to show. Each gets its key's position in `document`; repeats go, and so do errors that only
/// follow from a value that could not be read; errors whose code or group is in `allow` become warnings; and they are
/// put in file order.
Findings finish_findings(Findings findings, const Value& document, const Strings& allow);

/// Puts asterisks for each secret in the findings' words, and in the lines that they point at.
void mask_secrets(Findings& findings, const Strings& secrets);

}  // namespace sortie::rules
