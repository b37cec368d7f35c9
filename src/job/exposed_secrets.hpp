#pragma once

#include <string>

#include "base/text.hpp"
#include "config/value.hpp"

namespace sortie::job {

/// By the last words of its key, or by the form of well-known tokens.
bool looks_secret(std::string_view key, const std::string& text);

/// The values anywhere in a map that look like tokens or passwords, by dotted key.
Named<std::string> secrets_among(const Value& map);

/// The values under a job's `environment` and `hyperparameters` that do.
Named<std::string> exposed_secrets(const Value& document);

/// Quick, and false only when no word of the text is a token by its form.
bool may_hold_token(std::string_view text);

}  // namespace sortie::job
