#include <algorithm>
#include <array>
#include <set>

#include "core/base/error.hpp"
#include "core/config/read.hpp"
#include "prepare/recipe/collection.hpp"
#include "prepare/recipe/steps.hpp"

namespace sortie::recipe {
namespace {

// Words in a recipe's name that give its method: first the training objective, then how the weights change.
constexpr std::array objectives{"eval", "distill", "pretrain", "grpo", "dpo", "ppo", "rft", "sft", "mtrl"};
constexpr std::array adapters{"qlora", "lora"};
// In a recipe's name, the model's name ends before the first of these.
constexpr std::array after_the_model{"seq", "gpu", "trn", "p4", "p5", "g5", "r5", "fft", "full", "smtj", "nemo"};
constexpr std::array before_the_model{"hf", "llmft", "verl", "checkpointless", "megatron", "rlvr", "rlaif", "p4"};

Strings words_of(const std::string& name) {
  return split(replace_all(name.substr(name.rfind('/') + 1), "-", "_"), '_');
}

bool is_method(const std::string& word) {
  return std::ranges::contains(objectives, word) || std::ranges::contains(adapters, word);
}

Value model_of(const std::string& name) {
  Strings model;
  for (const auto& word : words_of(name)) {
    if (model.empty() && (is_method(word) || std::ranges::contains(before_the_model, word))) continue;
    if (!model.empty() && (is_method(word) || std::ranges::any_of(after_the_model, [&](const char* start) {
                             return word.starts_with(start);
                           })))
      break;
    model.push_back(word);
  }
  return model.empty() || name.contains("open_source") ? Value() : Value(replace_all(join(model, "-"), "-dot-", "."));
}

std::string method_of(const std::string& name) {
  const Strings words = words_of(name);
  const auto is_named = [&](const char* method) { return std::ranges::contains(words, method); };
  const auto* objective = std::ranges::find_if(objectives, is_named);
  const auto* adapter = std::ranges::find_if(adapters, is_named);
  const std::string method = objective != objectives.end()   ? *objective
                             : name.starts_with("training/") ? "pretrain"
                                                             : "sft";
  return adapter != adapters.end() ? method + "-" + *adapter : method;
}

Value summary_of(const Collection& collection, const std::string& name) {
  Value content;
  try {
    Findings shown_when_it_is_used;
    content =
        Recipe({.content = config::read_document(collection.file_of(name))}, {}, shown_when_it_is_used).resolved();
  } catch (const Error& error) {
    // One broken file does not hide the rest.
    if (error.kind() != ErrorKind::input) throw;
  }
  const std::string family = route(content, {.path = name}).family;
  return Value::map({{"name", name},
                     {"version", collection.version.empty() ? Value() : Value(collection.version)},
                     {"family", content.is_map() ? Value(family) : Value()},
                     {"model", model_of(name)},
                     {"method", method_of(name)},
                     {"nodes", first_of(content, node_count_keys(family))},
                     {"devices", first_of(content, process_count_keys())}});
}

}  // namespace

Value list_recipes(const Strings& words, Progress& progress) {
  Value list = Value::list();
  std::set<std::string> seen;
  for (const auto& collection : all_collections(progress)) {
    for (const auto& name : collection.names()) {
      if (!seen.insert(name).second) continue;
      Value summary = summary_of(collection, name);
      std::string text;
      for (const auto& entry : summary.entries()) text += lower(entry.value.text()) + " ";
      if (std::ranges::all_of(words, [&](const auto& word) { return text.contains(lower(word)); }))
        list.push(std::move(summary));
    }
  }
  return list;
}

}  // namespace sortie::recipe
