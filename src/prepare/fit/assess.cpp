#include "prepare/fit/assess.hpp"

#include <fmt/format.h>

#include "prepare/fit/diagnosis.hpp"
#include "prepare/fit/memory.hpp"

namespace sortie::fit {
namespace {

Value if_known(Count count) { return count == 0 ? Value() : Value(count); }

/// "8,030,261,248".
std::string with_commas(Count count) {
  std::string digits = std::to_string(count);
  for (auto end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  return digits;
}

Value estimate_of(const Memory& memory, Count bytes_on_device) {
  Value estimate = Value::map({{"parameters", memory.parameters},
                               {"trainable_parameters", memory.trainable_parameters},
                               {"bytes_per_device", memory.state()},
                               {"weight_bytes", memory.weights},
                               {"gradient_bytes", memory.gradients},
                               {"optimizer_bytes", memory.optimizer}});
  estimate.set_if_given("rough_activation_bytes", if_known(memory.activations));
  estimate.set_if_given("device_memory_bytes", if_known(bytes_on_device));
  return estimate;
}

Strings lines_of(const Memory& memory, const Setup& setup) {
  const bool trains_all = memory.trainable_parameters == memory.parameters;
  const Count available = setup.bytes_on_device();
  Strings lines{
      with_commas(memory.parameters) + " parameters" +
          (trains_all ? "" : fmt::format(", and {} trained in adapters", with_commas(memory.trainable_parameters))),
      fmt::format("at least {} on each {}{}: weights {}, gradients {}, optimizer state {}", gigabytes(memory.state()),
                  setup.device_noun(), available == 0 ? "" : ", of " + gigabytes(available), gigabytes(memory.weights),
                  gigabytes(memory.gradients), gigabytes(memory.optimizer))};
  if (memory.activations > 0) {
    lines.push_back(fmt::format("roughly {} more for activations", gigabytes(memory.activations)));
  }
  return lines;
}

}  // namespace

Assessment assess(const Value& recipe, Trainer trainer, const Hardware& hardware, Findings& findings) {
  const Setup setup(recipe, trainer, hardware);
  for (const auto& diagnosis : diagnose(setup)) {
    findings.push_back({.severity = diagnosis.rule->severity,
                        .code = std::string(diagnosis.rule->code),
                        .key = "recipe." + diagnosis.fault.key,
                        .message = diagnosis.fault.message,
                        .hint = hint_for(diagnosis)});
  }
  const auto memory = layout_of(setup).and_then(memory_of);
  if (!memory) return {};
  return {estimate_of(*memory, setup.bytes_on_device()), lines_of(*memory, setup)};
}

}  // namespace sortie::fit
