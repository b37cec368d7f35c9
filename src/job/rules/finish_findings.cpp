#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>

#include "core/config/path.hpp"
#include "core/config/resolve.hpp"
#include "job/rules/rules.hpp"

namespace sortie::rules {
namespace {

// After one of these errors the key reads as absent, so further findings on that key would only repeat it.
constexpr std::array unreadable_value_codes{"config", "job.wrong-type", "job.unknown-choice", "job.out-of-range",
                                            "job.unknown-reference"};

bool left_value_unread(const Finding& finding) {
  return finding.severity == Severity::error && !finding.key.empty() &&
         std::ranges::any_of(unreadable_value_codes, [&](const char* code) { return is_within(finding.code, code); });
}

// The messages of these findings end in a path that does not exist.
constexpr std::array missing_path_codes{"code.missing",     "image.missing-file",  "input.missing",
                                        "job.missing-file", "recipe.missing-file", "secret.missing"};

/// Adds a hint when a missing path holds `$VAR` or a backslash.
void advise_on_path(Finding& finding) {
  if (!std::ranges::contains(missing_path_codes, finding.code)) return;
  const auto dollar = finding.message.find("/$");
  const auto rest = dollar == std::string::npos ? "" : finding.message.substr(dollar + 2);
  if (const auto name = rest.substr(0, rest.find('/')); config::is_variable_name(name)) {
    finding.hint = "no shell reads this path: for $" + name + " write ${oc.env:" + name + "}";
  } else if (finding.message.contains('\\')) {
    finding.hint = "write the path with forward slashes";
  }
}

auto place_of(const Finding& finding) {
  const Position& at = finding.position;
  return std::tuple(!at.source, at.source ? std::string_view(at.source->name) : "", at.line, at.column);
}

}  // namespace

Findings finish_findings(Findings findings, const Value& document, const Strings& allow) {
  Findings kept;
  std::set<std::string> unread_keys;
  std::set<std::array<std::string, 3>> seen;
  for (auto& finding : findings) {
    if (unread_keys.contains(finding.key) || !seen.insert({finding.code, finding.key, finding.message}).second)
      continue;
    if (left_value_unread(finding)) unread_keys.insert(finding.key);
    if (!finding.position.source && !finding.key.empty()) finding.position = config::position_of(document, finding.key);
    advise_on_path(finding);
    const bool allowed = std::ranges::any_of(allow, [&](const auto& code) { return is_within(finding.code, code); });
    if (allowed && finding.severity == Severity::error) finding.severity = Severity::warning;
    kept.push_back(std::move(finding));
  }
  std::ranges::stable_sort(kept, {}, place_of);
  return kept;
}

void mask_secrets(Findings& findings, const Strings& secrets) {
  constexpr std::size_t shortest = 4;  // a shorter text also occurs in harmless words
  for (const auto& secret : secrets) {
    if (secret.size() < shortest) continue;
    // The mask is as wide as the secret, so that columns stay right.
    const auto masked = [&](const std::string& text) {
      return replace_all(text, secret, std::string(character_count(secret), '*'));
    };
    std::map<std::shared_ptr<const Source>, std::shared_ptr<const Source>> copies;
    for (Finding& finding : findings) {
      finding.message = masked(finding.message);
      finding.hint = masked(finding.hint);
      auto& source = finding.position.source;
      if (!source) continue;
      auto& copy = copies[source];
      if (!copy) copy = std::make_shared<const Source>(source->name, masked(source->text), source->folder);
      source = copy;
    }
  }
}

}  // namespace sortie::rules
