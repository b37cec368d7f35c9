#include <algorithm>
#include <cmath>
#include <functional>

#include "compat/hyperpod/overrides.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/config/json.hpp"
#include "core/config/merge.hpp"
#include "core/config/path.hpp"
#include "core/config/read.hpp"
#include "core/config/resolve.hpp"
#include "core/config/scalar.hpp"
#include "core/config/yaml_writer.hpp"
#include "job/node/arguments.hpp"
#include "targets.hpp"

namespace sortie::fuzz {
namespace {

constexpr std::string_view tree_to_change = R"(
run: {name: tiny, out: "/results/${.name}", nodes: 2}
list: [1, [2, 3], {a: b}]
dotted.key: {x: null}
needed: ???
copy: ${run}
)";

void require_usable(const Findings& findings) {
  for (const Finding& finding : findings) {
    require(!finding.code.empty() && !finding.message.empty(), "a finding has a code and a message");
    require(!finding.position.source || (finding.position.line >= 1 && finding.position.column >= 1),
            "lines and columns count from 1");
  }
}

/// False when the input is refused.
bool accepts(const std::function<void()>& step) {
  try {
    step();
    return true;
  } catch (const Error& error) {
    require(error.kind() == ErrorKind::input, "a refusal is the user's mistake");
    require_usable(error.findings());
    return false;
  }
}

std::optional<Value> read(std::string text) {
  std::optional<Value> value;
  accepts([&] { value = config::parse({.name = "input", .text = std::move(text)}); });
  return value;
}

std::optional<Value> resolved(const Value& value) {
  Findings findings;
  Value result;
  if (!accepts([&] { result = config::resolve(value, findings); })) return std::nullopt;
  require_usable(findings);
  return has_errors(findings) ? std::nullopt : std::optional(std::move(result));
}

bool holds_any(const Value& value, bool (*is_wanted)(const Value&)) {
  const auto holds = [&](const Value& child) { return holds_any(child, is_wanted); };
  return is_wanted(value) || std::ranges::any_of(value.items(), holds) ||
         std::ranges::any_of(value.entries(), holds, &Value::Entry::value);
}

bool is_beyond_json(const Value& value) { return !std::isfinite(value.number()); }

/// What is written may be past a limit that the value itself keeps to.
bool is_large(const Value& value) {
  const std::string text = config::to_json(value);
  return text.size() > 50'000 || std::ranges::count(text, '[') + std::ranges::count(text, '{') > 200;
}

void require_that_it_reads_back(const Value& root) {
  if (is_large(root)) return;
  const Value value = Value::map({{"root", root}});
  require(read(config::to_yaml(value, config::Interpolations::keep)) == value, "written YAML reads back the same");
  if (!holds_any(value, is_beyond_json)) require(read(config::to_json(value)) == value, "so does written JSON");
}

void require_that_it_resolves_once(const Value& root) {
  const auto once = resolved(root);
  // No spelling makes ??? plain text.
  if (!once || !once->is_map() || is_large(*once) || holds_any(*once, config::is_missing)) return;
  require(read(config::to_yaml(*once)).and_then(resolved) == once, "a resolved file resolves to itself");
}

bool is_plain_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); });
}

std::string as_windows_saves_it(std::string_view ascii) {
  std::string utf16 = "\xFF\xFE";
  for (const char c : replace_all(ascii, "\n", "\r\n")) utf16 += {c, '\0'};
  return utf16;
}

}  // namespace

/// A YAML or JSON file.
void document(std::string_view input) {
  const auto value = read(std::string(input));
  if (is_plain_ascii(input)) require(read(as_windows_saves_it(input)) == value, "UTF-16 and CRLF change nothing");
  if (!value) return;
  Findings findings;
  config::warn_of_changed_scalars(*value, "", findings);
  require_usable(findings);
  require_that_it_reads_back(*value);
  require_that_it_resolves_once(*value);
}

/// One `key=value` to a line.
void overrides(std::string_view input) {
  static const Value start = *read(std::string(tree_to_change));
  Value tree = start;
  while (!input.empty()) {
    const auto argument = take_line(input);
    const Value before = tree;
    Findings findings;
    config::apply_override(tree, argument, findings);
    require_usable(findings);
    if (has_errors(findings)) {
      require(tree == before, "a refused override changes nothing");
      continue;
    }
    const auto equals = argument.find('=');
    Value alone = Value::map();
    config::apply_override(alone, "key" + std::string(argument.substr(equals)), findings);
    if (!alone["key"].is_map())
      require(config::lookup(tree, argument.substr(0, equals)) == alone["key"], "the key then holds the value");
  }
  require_that_it_reads_back(tree);
  require_that_it_resolves_once(tree);
}

/// One of Hydra's overrides to a line.
void hydra(std::string_view input) {
  static const Value start = *read(std::string(tree_to_change));
  Value tree = start;
  while (!input.empty()) {
    const auto word = take_line(input);
    hyperpod::Override change;
    if (word.contains('\0') || !accepts([&] { change = hyperpod::parse_override(word); })) continue;
    if (change.value && !is_large(*change.value)) {
      const Value list = Value::list({*change.value});
      const Strings written = node::hydra_words(Value::map({{"key", list}}));
      require(hyperpod::parse_override(written.at(0)).value == list, "the hydra argument style reads back the same");
    }
    const Value before = tree;
    if (!accepts([&] { hyperpod::apply_override(tree, change); })) {
      require(tree == before, "a refused override changes nothing");
    } else if (change.action == hyperpod::Override::Action::remove) {
      require(tree != before, "a removal removes something");
    } else if (!change.value->is_map()) {
      require(config::lookup(tree, change.key) == *change.value, "the key then holds the value");
    }
  }
  require_that_it_reads_back(tree);
}

}  // namespace sortie::fuzz
