#include "prepare/fit/setup.hpp"

#include <algorithm>

#include "core/catalog/instances.hpp"
#include "core/config/json.hpp"
#include "core/config/path.hpp"

namespace sortie::fit {
namespace {

Value read_model_config(const Value& recipe, Trainer trainer, const Hardware& hardware) {
  const std::string& path = recipe["model"]["model_config"].text();
  if (trainer != Trainer::neuron || path.empty() || !hardware.read_file) return {};
  return config::parse_json(hardware.read_file(path).value_or("")).value_or(Value());
}

}  // namespace

Count count_of(const Value& value) {
  const auto number = value.is_text() ? parse_integer(value.text()).value_or(0) : value.integer();
  return number >= 1 && number <= largest_count ? number : 0;
}

bool means_all_devices(const Value& devices) {
  return devices.is_null() || devices.text() == "auto" || devices.integer() == -1;
}

Setup::Setup(const Value& recipe, Trainer trainer, const Hardware& hardware)
    : recipe_(&recipe),
      trainer_(trainer),
      hardware_(&hardware),
      model_config_(std::make_shared<const Value>(read_model_config(recipe, trainer, hardware))) {}

Setup Setup::with(const Fix& fix) const {
  Setup changed = *this;
  changed.changes_.insert(changed.changes_.begin(), fix.begin(), fix.end());
  return changed;
}

const Value& Setup::at(std::string_view key) const {
  const auto change = std::ranges::find(changes_, key, &Change::key);
  return change == changes_.end() ? config::lookup(*recipe_, key) : change->value;
}

bool Setup::changes(std::string_view key) const { return std::ranges::contains(changes_, key, &Change::key); }

Count Setup::count(std::string_view key, Count absent) const {
  const Value& value = at(key);
  return value.is_null() ? absent : count_of(value);
}

bool Setup::flag(std::string_view key, bool absent) const {
  const Value& value = at(key);
  if (value.is_null()) return absent;
  return value.boolean() || value.integer() != 0 || lower(value.text()) == "true";
}

Count Setup::nodes() const {
  const Count outer = count(nodes_key, count_of(hardware_->nodes));
  return trainer_ == Trainer::verl ? count(verl_nodes_key, outer) : outer;
}

Count Setup::devices() const {
  const Value& asked = at(devices_key);
  const Count all = hardware_->processes ? count_of(hardware_->processes) : devices_present();
  const Count listed = count_of(asked.is_list() ? Value(asked.size()) : asked);
  const Count outer = means_all_devices(asked) ? all : listed;
  return trainer_ == Trainer::verl ? count(verl_devices_key, outer) : outer;
}

Fix Setup::nodes_set_to(Count nodes) const {
  Fix fix{{std::string(nodes_key), nodes}};
  for (const auto key : {verl_nodes_key, ray_workers_key}) {
    if (trainer_ == Trainer::verl && !at(key).is_null()) fix.push_back({std::string(key), nodes});
  }
  return fix;
}

Count Setup::devices_present() const {
  if (hardware_->devices) return count_of(hardware_->devices);
  const auto* instance = catalog::find_instance(hardware_->instance_type);
  if (instance == nullptr) return 0;
  return count("trainer.lnc") == 1 ? instance->gpus + instance->physical_neuron_cores : instance->devices();
}

Count Setup::bytes_on_device() const {
  const auto* instance = catalog::find_instance(hardware_->instance_type);
  if (instance == nullptr) return 0;
  constexpr double gib = 1 << 30;
  const double chip = instance->accelerator_memory_gib * gib;
  if (instance->neuron_cores == 0) return static_cast<Count>(chip);
  // With `trainer.lnc: 1` two cores still share their memory, so one of them may use it all.
  return static_cast<Count>(chip * instance->neuron_chips / instance->neuron_cores);
}

std::string_view Setup::device_noun() const {
  const bool neuron = trainer_ == Trainer::neuron || catalog::processor_of(hardware_->instance_type) == "trn";
  return neuron ? "Neuron core" : "GPU";
}

}  // namespace sortie::fit
