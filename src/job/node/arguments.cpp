#include "job/node/arguments.hpp"

#include <algorithm>

#include "core/config/json.hpp"
#include "core/config/python_text.hpp"

namespace sortie::node {
namespace {

std::string option_for(const std::string& name) { return (character_count(name) == 1 ? "-" : "--") + name; }

// The order of UTF-8's bytes is that of its code points, by which Python sorts.
Value::Entries sorted_entries(const Value& map) {
  Value::Entries entries = map.entries();
  std::ranges::sort(entries, {}, &Value::Entry::key);
  return entries;
}

// sagemaker-training-toolkit, mapping.py.
std::string toolkit_word(const Value& value) {
  if (value.is_null()) return "";
  if (!value.is_map()) return config::python_str(value);
  Strings pairs;
  for (const auto& entry : sorted_entries(value)) pairs.push_back(entry.key + "=" + config::python_str(entry.value));
  return join(pairs, ",");
}

std::string json_word(const Value& value) {
  return value.is_container() ? config::to_json(value) : toolkit_word(value);
}

Strings option_pairs(const Value& hyperparameters, std::string (*word_for)(const Value&)) {
  Strings words;
  for (const auto& entry : sorted_entries(hyperparameters)) {
    words.push_back(option_for(entry.key));
    // The toolkit's shell drops an empty word, and scripts rely on the bare switch that this leaves.
    if (auto word = word_for(entry.value); !word.empty()) words.push_back(std::move(word));
  }
  return words;
}

Strings flag_words(const Value& hyperparameters) {
  Strings words;
  for (const auto& entry : hyperparameters.entries()) {
    const Value& value = entry.value;
    if (value.is_null() || value == Value(false)) continue;
    words.push_back(option_for(entry.key));
    if (value.is_list()) {
      for (const auto& item : value.items()) words.push_back(json_word(item));
    } else if (!value.is_boolean()) {
      words.push_back(json_word(value));
    }
  }
  return words;
}

Strings equals_words(const Value& hyperparameters) {
  Strings words;
  for (const auto& entry : hyperparameters.entries())
    words.push_back("--" + entry.key + "=" + toolkit_word(entry.value));
  return words;
}

// The SDK's modules/train/container_drivers/common/utils.py. It reads a text that is JSON as that value.
Strings model_trainer_words(const Value& hyperparameters) {
  Strings words;
  for (const auto& entry : hyperparameters.entries()) {
    const Value value =
        entry.value.is_text() ? config::parse_json(entry.value.text()).value_or(entry.value) : entry.value;
    words.push_back("--" + entry.key);
    words.push_back(value.is_text() ? value.text() : config::to_json(value, config::JsonStyle::python));
  }
  return words;
}

}  // namespace

bool is_reserved_hyperparameter(std::string_view name) {
  return name.starts_with("sagemaker_") || name == "_tuning_objective_metric" || name == "default_user_module_name";
}

Value script_hyperparameters(const Job& job) {
  Value kept = Value::map();
  for (const auto& entry : job.hyperparameters.entries()) {
    if (!is_reserved_hyperparameter(entry.key)) kept.set(entry);
  }
  const Value& parameters = job.distribution.settings["smdistributed"]["modelparallel"]["parameters"];
  if (job::is_enabled(job.distribution, "smdistributed.modelparallel") && parameters.size() > 0)
    kept.set("mp_parameters", parameters);
  return kept;
}

Strings hyperparameter_words(const Value& hyperparameters, ArgumentStyle style) {
  switch (style) {
    case ArgumentStyle::sagemaker:
      return option_pairs(hyperparameters, toolkit_word);
    case ArgumentStyle::json:
      return option_pairs(hyperparameters, json_word);
    case ArgumentStyle::flags:
      return flag_words(hyperparameters);
    case ArgumentStyle::hydra:
      return hydra_words(hyperparameters);
    case ArgumentStyle::model_trainer:
      return model_trainer_words(hyperparameters);
    case ArgumentStyle::equals:
      return equals_words(hyperparameters);
  }
  std::unreachable();
}

Strings script_arguments(const Job& job) {
  Strings words = job.args;
  words.append_range(hyperparameter_words(script_hyperparameters(job), job.argument_style));
  return words;
}

}  // namespace sortie::node
