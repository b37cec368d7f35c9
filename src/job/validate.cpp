#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ranges>

#include "core/base/text.hpp"
#include "core/base/time.hpp"
#include "core/config/json.hpp"
#include "core/config/path.hpp"
#include "core/config/python_text.hpp"
#include "core/config/scalar.hpp"
#include "job/placeholders.hpp"
#include "job/shape.hpp"

namespace sortie::job {
namespace {

std::string as_written(const Value& scalar) {
  if (scalar.is_text()) return readable(scalar).text();
  return scalar.spelling().empty() ? config::to_json(scalar) : scalar.spelling();
}

std::optional<double> as_number(const Value& value) {
  if (value.is_number()) return value.number();
  const auto text = trim(value.text());
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end() ? std::optional(number) : std::nullopt;
}

Strings names_of(const Shape& record) {
  Strings names;
  for (const auto& field : record.fields) names.push_back(field.name);
  return names;
}

/// The dotted keys below `shape` that end in `name`, for a key that is indented too little.
void find_below(const Shape& shape, std::string_view name, const std::string& prefix, Strings& found) {
  for (const auto& alternative : shape.alternatives) find_below(*alternative, name, prefix, found);
  for (const auto& field : shape.fields) {
    if (field.name == name) found.push_back(config::child_key(prefix, name));
    find_below(*field.shape, name, config::child_key(prefix, field.name), found);
  }
}

std::string advice_for_unknown(const Shape& record, std::string_view name, const std::string& parent) {
  const Strings names = names_of(record);
  // As the HyperPod launcher and Hydra spell it.
  if (parent.empty() && (name == "recipes" || name == "+recipes" || name == "+recipe"))
    return "write recipe.KEY=VALUE on the command line, and recipe_overrides in a file";
  if (auto hint = did_you_mean(name, names); !hint.empty()) return hint;
  if (Strings found; find_below(record, name, parent, found), !found.empty()) return "did you mean " + found[0] + "?";
  if (!parent.empty()) return "the keys here are " + join(names, ", ");
  return "the script's arguments go under hyperparameters and your own values under vars; `sortie schema --markdown` "
         "lists every key";
}

/// Walks one value. Each `fit_*` returns whether the value may stay.
class Validator {
 public:
  Validator(Value& value, const Shape& shape, const std::string& key, Findings& findings)
      : value_(value), shape_(shape), key_(key), findings_(findings) {}

  bool fit() {
    using enum Shape::Kind;
    if (shape_.kind == any) return true;
    if (shape_.kind == either) return fit_either();
    if (shape_.kind == list) return value_.is_list() ? fit_list() : wrong_type();
    if (shape_.kind == map) return value_.is_map() ? fit_map() : wrong_type();
    if (shape_.kind == record) return value_.is_map() ? fit_record() : wrong_type();
    if (value_.is_container() || value_.is_null()) return wrong_type();
    if (shape_.kind == integer || shape_.kind == number) return fit_number();
    if (shape_.kind == boolean) return fit_boolean();
    if (shape_.kind == duration) return fit_duration();
    if (shape_.kind == choice) return fit_choice();
    if (shape_.kind == path && as_written(value_).empty())
      return refuse("job.wrong-type", "the path is empty", "give a path, or leave the key out");
    return value_.is_text() || become(as_written(value_));
  }

 private:
  bool become(Value replacement) {
    replacement.place(value_.position());
    value_ = std::move(replacement);
    return true;
  }

  bool refuse(std::string code, std::string message, std::string hint) {
    findings_.push_back({.code = std::move(code),
                         .key = key_,
                         .message = std::move(message),
                         .hint = std::move(hint),
                         .position = value_.position()});
    return false;
  }

  bool wrong_type(std::string hint = {}) {
    const bool shown = !value_.is_container() && !value_.is_null();
    const auto found = shown ? config::python_repr(as_written(value_)) : std::string(describe(value_.kind()));
    if (hint.empty() && shape_.kind == Shape::Kind::list) hint = "write it as [first, second]";
    if (hint.empty() && shape_.kind == Shape::Kind::record) hint = "its keys are " + join(names_of(shape_), ", ");
    if (hint.empty() && shape_.kind == Shape::Kind::map) hint = "write it as {name: value}";
    if (hint.empty() && !shown && (shape_.kind == Shape::Kind::text || shape_.kind == Shape::Kind::path))
      hint = "put it in quotes if it is meant as text";
    if (hint.empty()) hint = "give " + describe(shape_);
    return refuse("job.wrong-type", fmt::format("expected {}, found {}", describe(shape_), found), std::move(hint));
  }

  bool in_range(double number, std::string (*show)(std::int64_t)) {
    const bool low = number < static_cast<double>(shape_.least);
    if (!low && number <= static_cast<double>(shape_.most)) return true;
    return refuse("job.out-of-range", fmt::format("{} is too {}", as_written(value_), low ? "small" : "large"),
                  fmt::format("use {} or {}", show(low ? shape_.least : shape_.most), low ? "more" : "less"));
  }

  bool fit_number() {
    const auto number = as_number(value_);
    const bool whole = shape_.kind == Shape::Kind::integer;
    constexpr double exact_limit = 9007199254740992.0;
    if (!number || !std::isfinite(*number)) return wrong_type();
    if (whole && !value_.is_integer() && (std::trunc(*number) != *number || std::abs(*number) > exact_limit))
      return wrong_type();
    if (!in_range(*number, [](std::int64_t bound) { return std::to_string(bound); })) return false;
    if (value_.is_integer()) {
      config::warn_of_changed_scalars(value_, key_, findings_);
      return true;
    }
    return become(whole ? Value(static_cast<std::int64_t>(*number)) : Value(*number));
  }

  bool fit_boolean() {
    if (value_.is_boolean()) return true;
    const auto word = lower(trim(value_.text()));
    return word == "true" || word == "false" ? become(word == "true") : wrong_type();
  }

  // From the spelling, because YAML reads 12:30 as 750 and 010 as 8.
  bool fit_duration() {
    const auto written = as_written(value_);
    const bool plain_number = value_.is_number() && !written.contains(':') && !written.starts_with('0');
    const auto duration = parse_duration(plain_number ? fmt::format("{:f}", value_.number()) : written);
    if (!duration) return wrong_type("give whole seconds, or a number with a unit: 90s, 45m, 12h, 14d");
    if (!in_range(static_cast<double>(duration->count()), [](std::int64_t bound) { return human(Seconds(bound)); }))
      return false;
    return value_.is_text() || become(duration->count());
  }

  bool fit_choice() {
    const auto word = as_written(value_);
    const auto found = std::ranges::find(shape_.choices, lower(word), [](const auto& choice) { return lower(choice); });
    if (found != shape_.choices.end()) return become(*found);
    const auto hint = did_you_mean(word, shape_.choices);
    return refuse("job.unknown-choice", fmt::format("{} is not {}", config::python_repr(word), describe(shape_)),
                  hint.empty() ? "use one of those" : hint);
  }

  bool fit_either() {
    const auto chosen = alternative_for(shape_, value_);
    if (chosen < shape_.alternatives.size())
      return Validator(value_, *shape_.alternatives[chosen], key_, findings_).fit();
    // A quoted "false" has the outer form of text.
    const bool takes_boolean = std::ranges::contains(shape_.alternatives, Shape::Kind::boolean, &Shape::kind);
    return takes_boolean && value_.is_text() ? fit_boolean() : wrong_type();
  }

  bool fit_list() {
    Value::List kept;
    std::size_t index = 0;
    for (Value& item : value_.mutable_items()) {
      if (Validator(item, *shape_.element, config::item_key(key_, index++), findings_).fit())
        kept.push_back(std::move(item));
    }
    return become(std::move(kept));
  }

  bool fit_map() {
    Value kept = Value::map();
    for (Value::Entry& entry : value_.take_entries()) {
      // A name is text: the hyperparameter `on` is not the boolean that YAML takes it for.
      if (!entry.key_spelling.empty()) entry.key = std::exchange(entry.key_spelling, {});
      if (entry.value.is_null() && shape_.element->kind != Shape::Kind::any) continue;
      if (Validator(entry.value, *shape_.element, config::child_key(key_, entry.key), findings_).fit())
        kept.set(std::move(entry));
    }
    return become(std::move(kept));
  }

  const Field* field_for(const Value::Entry& entry) {
    const auto here = config::child_key(key_, entry.key);
    for (const auto& field : shape_.fields) {
      if (field.name == entry.key) return &field;
      if (!std::ranges::contains(field.old_names, entry.key)) continue;
      if (entry.value.is_null()) return &field;
      const bool clash = !value_[field.name].is_null();
      findings_.push_back(
          {.severity = clash ? Severity::error : Severity::warning,
           .code = clash ? "job.two-names" : "job.old-name",
           .key = here,
           .message = fmt::format("this is the old name of {}{}", field.name, clash ? ", which is given too" : ""),
           .hint = fmt::format("use {} alone", field.name),
           .position = entry.position});
      return &field;
    }
    findings_.push_back({.code = "job.unknown-key",
                         .key = here,
                         .message = "unknown key",
                         .hint = advice_for_unknown(shape_, entry.key, key_),
                         .position = entry.position});
    return nullptr;
  }

  bool fit_record() {
    std::vector<const Field*> fitting(value_.size());
    for (std::size_t index = 0; index < fitting.size(); ++index) {
      Value& child = value_.value_at(index);
      const Value::Entry& entry = value_.entries()[index];
      const Field* field = field_for(entry);
      if (field == nullptr || child.is_null()) continue;
      if (Validator(child, *field->shape, config::child_key(key_, entry.key), findings_).fit()) fitting[index] = field;
    }
    for (const auto& field : shape_.fields) {
      if (!field.required || !value_[field.name].is_null()) continue;
      findings_.push_back({.code = "job.missing-key",
                           .key = config::child_key(key_, field.name),
                           .message = "this key is required",
                           .hint = field.meaning,
                           .position = value_.position()});
    }
    Value kept = Value::map();
    for (auto&& [entry, field] : std::views::zip(value_.take_entries(), fitting)) {
      if (field == nullptr) continue;
      entry.key = field->name;
      kept.set(std::move(entry));
    }
    return become(std::move(kept));
  }

  Value& value_;
  const Shape& shape_;
  const std::string& key_;
  Findings& findings_;
};

}  // namespace

void validate(Value& value, const Shape& shape, const std::string& key, Findings& findings) {
  if (!Validator(value, shape, key, findings).fit()) value = Value();
}

}  // namespace sortie::job
