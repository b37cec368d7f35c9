#include "compat/hyperpod/settings.hpp"

#include <fmt/format.h>

#include "core/base/text.hpp"
#include "core/config/path.hpp"
#include "core/config/scalar.hpp"

namespace sortie::hyperpod {
namespace {

Value without_nulls(const Value& value) {
  if (!value.is_container()) return value;
  Value kept;
  for (const Value& item : value.items()) {
    if (Value each = without_nulls(item); !each.is_null()) kept.push(std::move(each));
  }
  for (Value::Entry entry : value.entries()) {
    entry.value = without_nulls(entry.value);
    if (!entry.value.is_null()) kept.set(std::move(entry));
  }
  return placed_at(value, std::move(kept));
}

Value& slot_at(Value& root, std::string_view key) {
  Value* slot = &root;
  for (const auto& step : split(key, '.')) slot = &slot->slot(step);
  return *slot;
}

void report_unused(const Value& value, const std::string& key, Findings& findings) {
  for (const auto& entry : value.entries()) report_unused(entry.value, config::child_key(key, entry.key), findings);
  if (value.is_map() || value.is_null()) return;
  findings.push_back({.severity = Severity::warning,
                      .code = "hyperpod.unused-key",
                      .key = key,
                      .message = "not used: this launch has no such setting",
                      .hint = "leave it out, or give a job key as +sortie.KEY=VALUE",
                      .position = value.position()});
}

}  // namespace

Value placed_at(const Value& origin, Value value) {
  value.place(origin.position());
  return value;
}

const Value& Settings::peek(std::string_view key) const { return config::lookup(rest_, key); }

Value Settings::take(std::string_view key) {
  if (peek(key).is_null()) return {};
  Value value = without_nulls(peek(key));
  Value* parent = &rest_;
  for (auto step = config::take_step(*parent, key); step && parent->contains(*step);
       step = config::take_step(*parent, key)) {
    if (key.empty()) {
      parent->erase(*step);
      break;
    }
    parent = &parent->slot(*step);
  }
  return value;
}

Value Settings::take(std::string_view key, Value::Kind kind) {
  Value value = take(key);
  if (kind == Value::Kind::boolean) value = config::unquoted(value);
  if (value.is_null() || value.kind() == kind) return value;
  report({.code = "hyperpod.wrong-type",
          .key = std::string(key),
          .message = fmt::format("this must be {}, but is {}", describe(kind), describe(value.kind())),
          .hint = "on the command line a list is [a,b], a map is {a:b}, and quotes make text",
          .position = value.position()});
  return {};
}

void Settings::rename(std::string_view parent, std::span<const Renaming> table) {
  for (const auto& [from, to] : table) put(to, take(config::child_key(parent, from)));
}

void Settings::put(std::string_view key, const Value& value) {
  if (!value.is_null()) slot_at(job_, key) = value;
}

void Settings::append(std::string_view key, const Value& item) { slot_at(job_, key).push(item); }

void Settings::report_rest() { report_unused(without_nulls(rest_), "", *findings_); }

}  // namespace sortie::hyperpod
