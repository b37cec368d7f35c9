#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>

#include "core/base/encoding.hpp"
#include "core/base/text.hpp"
#include "core/config/evaluator.hpp"
#include "core/config/python_text.hpp"
#include "core/config/resolve.hpp"
#include "core/config/scalar.hpp"
#include "core/config/source_text.hpp"

namespace sortie::config {
namespace {

Error bad_argument(std::string message, std::string hint = {}) {
  return input_error("config.bad-argument", std::move(message), std::move(hint));
}

Error overflow() {
  return input_error("config.overflow", "the result does not fit in a whole number of 64 bits", "check the operands");
}

const std::string& text_argument(const Call& call, std::string_view what) {
  const Value& first = call.arguments.front();
  if (!first.is_text()) throw bad_argument(fmt::format("expected {}, found {}", what, describe(first.kind())));
  return first.text();
}

/// A number in quotes counts as that number. Anything else that is not one is a mistake.
Value::List operands_of(const Call& call) {
  Value::List operands;
  for (const auto& argument : call.arguments) {
    const Value& operand = operands.emplace_back(argument.is_text() ? argument_scalar(argument.text()) : argument);
    if (operand.is_number()) continue;
    throw bad_argument(fmt::format("arithmetic needs numbers, and one operand is {}", describe(argument.kind())),
                       "give a number, or refer to a key as ${key}");
  }
  return operands;
}

bool are_whole(const Value::List& operands) { return std::ranges::all_of(operands, &Value::is_integer); }

Outcome multiply(const Call& call) {
  const auto operands = operands_of(call);
  if (!are_whole(operands)) return {.value = operands[0].number() * operands[1].number()};
  std::int64_t product = 0;
  if (__builtin_mul_overflow(operands[0].integer(), operands[1].integer(), &product)) throw overflow();
  return {.value = product};
}

Outcome add(const Call& call) {
  const auto operands = operands_of(call);
  const bool whole = are_whole(operands);
  std::int64_t whole_sum = 0;
  double sum = 0;
  for (const auto& operand : operands) {
    sum += operand.number();
    if (whole && __builtin_add_overflow(whole_sum, operand.integer(), &whole_sum)) throw overflow();
  }
  return {.value = whole ? Value(whole_sum) : Value(sum)};
}

// The SageMaker SDK divides in floating point and then rounds, so 1 / 0.1 is 10.
double quotient(const Call& call) {
  const auto operands = operands_of(call);
  if (operands[1].number() == 0) throw bad_argument("division by zero", "check the second operand");
  return operands[0].number() / operands[1].number();
}

Outcome whole_number(double rounded) {
  if (std::isnan(rounded) || rounded < -0x1p63 || rounded >= 0x1p63) throw overflow();
  return {.value = static_cast<std::int64_t>(rounded)};
}

Outcome divide_ceil(const Call& call) { return whole_number(std::ceil(quotient(call))); }
Outcome divide_floor(const Call& call) { return whole_number(std::floor(quotient(call))); }

Outcome environment(const Call& call) {
  const std::string& name = text_argument(call, "the name of a variable");
  // Not `variable`: here an empty value counts as set.
  if (const char* value = name.contains('\0') ? nullptr : std::getenv(name.c_str())) {
    call.evaluator.spend(0, std::string_view(value).size());
    if (!is_utf8(value)) {
      throw input_error("config.encoding", fmt::format("the environment variable {} is not UTF-8 text", name),
                        "set it in a terminal or a file that uses UTF-8");
    }
    return {.value = value};
  }
  if (call.arguments.size() == 1) {
    throw input_error("config.unset-variable", fmt::format("the environment variable {} is not set", name),
                      fmt::format("export it, or give a default: ${{oc.env:{},DEFAULT}}", name));
  }
  const Value& fallback = call.arguments[1];
  return {.value = fallback.is_null() ? Value() : Value(python_str(fallback))};
}

Outcome select(const Call& call) {
  if (Node* node = call.evaluator.select(text_argument(call, "a path"), call.from)) return {.node = node};
  return {.value = call.arguments.size() > 1 ? call.arguments[1] : Value()};
}

Outcome decode(const Call& call) {
  if (call.arguments.front().is_null()) return {};
  return evaluate_argument(text_argument(call, "text to decode"), call.evaluator, call.from);
}

Outcome create(const Call& call) {
  const Value& given = call.arguments.front();
  if (given.is_container() || given.is_null()) return {.value = given};
  Value made = parse_source_text({.text = text_argument(call, "a list, a map or YAML text")});
  if (made.is_null()) made = Value::map();
  if (!made.is_container())
    throw bad_argument(fmt::format("the YAML text holds {}, not a list or a map", describe(made.kind())));
  return {.node = &call.evaluator.adopt(std::move(made), call.from)};
}

Node& map_at_path(const Call& call) {
  const std::string& path = text_argument(call, "the path of a map, without ${...} around it");
  Node& node = call.evaluator.reference(path, call.from);
  if (!node.value->is_map()) throw bad_argument(fmt::format("{} is {}, not a map", path, describe(node.value->kind())));
  return node;
}

Outcome keys(const Call& call) {
  Value list = Value::list();
  for (const auto& entry : map_at_path(call).value->entries()) {
    call.evaluator.spend(1, entry.key.size());
    list.push(typed_key(entry));
  }
  return {.value = std::move(list)};
}

Outcome values(const Call& call) {
  const Value map = call.evaluator.value_of({.node = &map_at_path(call)});
  Value list = Value::list();
  for (const auto& entry : map.entries()) list.push(entry.value);
  return {.value = std::move(list)};
}

struct Resolver {
  std::string_view name;
  std::string_view usage;
  std::size_t least_arguments;
  std::size_t most_arguments;
  Outcome (*run)(const Call&);
};

constexpr std::array resolvers{
    Resolver{"add", "X,Y,...", 1, most_values, add},
    Resolver{"multiply", "X,Y", 2, 2, multiply},
    Resolver{"divide_ceil", "X,Y", 2, 2, divide_ceil},
    Resolver{"divide_floor", "X,Y", 2, 2, divide_floor},
    Resolver{"oc.env", "NAME[,DEFAULT]", 1, 2, environment},
    Resolver{"oc.select", "PATH[,DEFAULT]", 1, 2, select},
    Resolver{"oc.decode", "TEXT", 1, 1, decode},
    Resolver{"oc.create", "VALUE", 1, 1, create},
    Resolver{"oc.dict.keys", "PATH", 1, 1, keys},
    Resolver{"oc.dict.values", "PATH", 1, 1, values},
    // OmegaConf also prints a warning, which is meant for the authors of a program's own configs.
    Resolver{"oc.deprecated", "PATH[,MESSAGE]", 1, 2,
             [](const Call& call) {
               return Outcome{.node = &call.evaluator.reference(text_argument(call, "a path"), call.from)};
             }},
};

std::string unknown_resolver_hint(std::string_view name) {
  if (is_variable_name(name)) {
    return fmt::format(
        "write ${{oc.env:{0},DEFAULT}} for this machine's variable, or \\${{{0}:...}} to leave it to a shell", name);
  }
  Strings names;
  for (const auto& resolver : resolvers) names.emplace_back(resolver.name);
  std::string hint = did_you_mean(name, names);
  if (hint.empty()) hint = did_you_mean(fmt::format("oc.{}", name), names);
  return hint.empty() ? "the resolvers are " + join(names, ", ") : hint;
}

}  // namespace

Outcome call_resolver(std::string_view name, const Call& call) {
  const auto* resolver = std::ranges::find(resolvers, name, &Resolver::name);
  if (resolver == resolvers.end()) {
    const auto& own = call.evaluator.options().call;
    if (auto value = own ? own(name, call.arguments) : std::nullopt) return {.value = std::move(*value)};
    throw input_error("config.unknown-resolver", fmt::format("there is no resolver named {}", name),
                      unknown_resolver_hint(name));
  }
  const std::size_t count = call.arguments.size();
  if (count < resolver->least_arguments || count > resolver->most_arguments) {
    throw bad_argument(fmt::format("{} cannot take {}", name, counted(count, "argument")),
                       fmt::format("write ${{{}:{}}}", name, resolver->usage));
  }
  return resolver->run(call);
}

}  // namespace sortie::config
