#include "prepare/recipe/tokens.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/config/path.hpp"
#include "job/exposed_secrets.hpp"
#include "job/placeholders.hpp"

namespace sortie::recipe {
namespace {

constexpr std::string_view variable_start = "${oc.env:";

std::string mark_for(const std::string& variable) { return "\x01" + variable + "\x01"; }

std::string reference_to(const std::string& variable) { return "${oc.env:" + variable + "}"; }

std::string variable_for(const std::string& key) {
  std::string name = upper(key.substr(key.rfind('.') + 1));
  std::ranges::replace_if(name, [](char c) { return !is_made_of_alnum({&c, 1}); }, '_');
  return "RECIPE_" + name;
}

/// NAME, when the whole text is `${oc.env:NAME}`.
std::optional<std::string> variable_in(std::string_view text) {
  if (!text.starts_with(variable_start) || !text.ends_with('}')) return std::nullopt;
  const auto name = trim(text.substr(variable_start.size(), text.size() - variable_start.size() - 1));
  return !name.empty() && is_made_of_alnum(name, "_") ? std::optional(std::string(name)) : std::nullopt;
}

bool is_secret(const std::string& key, const std::string& text) {
  // Two public recipes write "no token" as the text None.
  if (text.empty() || text == "None" || text == "???" || text.contains('\x01') || text.contains('\0')) return false;
  return key.ends_with("access_token") || job::looks_secret(key, text);
}

/// The words of a longer text, such as a shell line or a URL, that are tokens by their form.
Strings tokens_within(std::string text) {
  if (!job::may_hold_token(text)) return {};
  std::ranges::replace_if(text, [](char c) { return !is_made_of_alnum({&c, 1}, "_-"); }, ' ');
  Strings words = split(text, ' ');
  std::erase_if(words, [](const std::string& word) { return !job::looks_secret("", word); });
  return words;
}

/// Each NAME of `${oc.env:NAME}` that is named like a secret, unless it is escaped or inside another reference.
Strings secret_variables_within(std::string_view text) {
  Strings names;
  for (auto at = text.find("${"); at != std::string_view::npos; at = text.find("${", at + 1)) {
    const auto before = text.substr(0, at);
    const auto name = variable_in(text.substr(at, text.find('}', at) - at + 1));
    if (!name || before.ends_with('\\') || std::ranges::count(before, '{') != std::ranges::count(before, '}')) continue;
    // A stored job has RECIPE_TOKEN_2 and so on for what `tokens_within` found.
    if (name->starts_with("RECIPE_TOKEN_") || job::looks_secret(*name, "any long value")) names.push_back(*name);
  }
  return names;
}

/// A short secret may also occur in harmless text, so only a long one is searched for inside other texts.
bool is_distinctive(const Token& token) {
  constexpr std::size_t shortest = 8;
  return token.value && token.value->size() >= shortest;
}

}  // namespace

const Token& Tokens::token_for(const std::string& key, const std::string& value) {
  if (const auto same = std::ranges::find(tokens_, value, &Token::value); same != tokens_.end()) return *same;
  std::string variable = variable_for(key);
  if (std::ranges::contains(tokens_, variable, &Token::variable)) variable += fmt::format("_{}", tokens_.size() + 1);
  return tokens_.emplace_back(key, variable, value);
}

void Tokens::take_from_within_texts(Value& recipe, bool is_resolved) {
  job::rewrite_texts(recipe, [&](std::string text, const std::string& key) {
    if (is_secret(key, text)) return text;
    for (const auto& word : tokens_within(text)) token_for(config::child_key(key, "token"), word);
    if (is_resolved) return text;
    for (const auto& variable : secret_variables_within(text)) {
      if (!std::ranges::contains(tokens_, variable, &Token::variable)) tokens_.push_back({key, variable});
      text = replace_all(text, reference_to(variable), mark_for(variable));
    }
    return text;
  });
}

void Tokens::take_from(Value& recipe, bool is_resolved) {
  bool may_have_more = false;
  job::rewrite_texts(recipe, [&](const std::string& text, const std::string& key) {
    if (!is_secret(key, text)) {
      may_have_more = may_have_more || job::may_hold_token(text) || text.contains(variable_start);
      return text;
    }
    if (is_resolved || !text.contains("${")) return mark_for(token_for(key, text).variable);
    const auto variable = variable_in(text);
    if (variable && !std::ranges::contains(tokens_, *variable, &Token::variable)) tokens_.push_back({key, *variable});
    return variable ? mark_for(*variable) : text;
  });
  if (may_have_more) take_from_within_texts(recipe, is_resolved);
  for (const Token& token : tokens_) {
    if (!is_distinctive(token)) continue;
    job::rewrite_texts(recipe, [&](const std::string& text, const std::string&) {
      return replace_all(text, *token.value, mark_for(token.variable));
    });
  }
}

Value Tokens::reveal_references(Value recipe) const {
  for (const Token& token : tokens_) {
    job::rewrite_texts(recipe, [&](const std::string& text, const std::string&) {
      return replace_all(text, mark_for(token.variable), job::placeholder_for_name("oc.env:" + token.variable));
    });
  }
  return recipe;
}

void Tokens::conceal(Value& unresolved) const {
  job::rewrite_texts(unresolved, [&](std::string text, const std::string& key) {
    for (const Token& token : tokens_) {
      text = replace_all(text, mark_for(token.variable), reference_to(token.variable));
      if (is_distinctive(token) || (token.value == text && is_secret(key, text)))
        text = replace_all(text, *token.value, reference_to(token.variable));
    }
    // A token that a later layer replaced is not sent with this job, but must still be masked.
    return is_secret(key, text) && !text.contains("${") ? reference_to(variable_for(key)) : text;
  });
}

const Token* Tokens::mask_in(std::string& text) const {
  const Token* found = nullptr;
  for (const Token& token : tokens_) {
    if (!token.value || !is_distinctive(token) || !text.contains(*token.value)) continue;
    text = replace_all(text, *token.value, "********");
    found = &token;
  }
  return found;
}

bool Tokens::has_part(const std::string& text) const {
  return std::ranges::any_of(tokens_, [&](const Token& token) {
    // Require half of the secret, so that an ordinary word does not count as a part of it.
    return token.value && token.value->contains(text) && 2 * text.size() >= token.value->size();
  });
}

bool Tokens::are_in(const std::string& resolved) { return resolved.contains('\x01'); }

Strings Tokens::values() const {
  Strings found;
  for (const Token& token : tokens_) {
    if (token.value) found.push_back(*token.value);
  }
  return found;
}

}  // namespace sortie::recipe
