#pragma once

#include "prepare/stages.hpp"

namespace sortie::sdk {

/// The job that a script's objects hold: the question's `text`, with its `on` and `overrides`.
///
/// The user never sees that text, so each value is placed where the script set it: `places` maps top-level keys to
/// `{file, line, column}`, with the key "" for all others, and `files` has the text of each file.
prepare::Request request_of(const Value& question);

}  // namespace sortie::sdk
