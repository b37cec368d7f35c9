#include "job/written_prices.hpp"

#include <algorithm>
#include <array>

#include "core/config/json.hpp"
#include "core/config/limits.hpp"
#include "core/config/path.hpp"
#include "job/instance_names.hpp"

namespace sortie::job {
namespace {

constexpr std::array<std::string_view, 5> priced_keys{price_key, "instance_type", "train_instance_type",
                                                      "instance_groups", "instance_aliases"};

/// Resolves no more than it must, since each job of a sweep comes here for each layer.
Value priced_part(const Value& job, config::ResolveOptions options) {
  const auto part_of = [](const Value& whole) {
    Value part = Value::map();
    for (const auto key : priced_keys) part.set_if_given(key, whole[key]);
    return part;
  };
  if (Value part = part_of(job); !config::to_json(part).contains("${")) return part;
  options.deferred = job.keys();
  std::erase_if(options.deferred, [](const auto& key) { return std::ranges::contains(priced_keys, key); });
  Findings reported_on_loading;
  return part_of(config::resolve(job, reported_on_loading, options));
}

/// Where the price was written. This tells a price that a layer sets anew from an equal one that it inherits.
std::vector<Position> places_of_price(const Value& job) {
  std::vector<Position> places;
  for (Value value = job[price_key]; places.size() < config::most_depth;) {
    places.push_back(value.position());
    const std::string text = value.text();
    if (!text.starts_with("${") || !text.ends_with('}')) break;
    value = config::lookup(job, text.substr(2, text.size() - 3));
  }
  return places;
}

bool is_same_place(const Position& a, const Position& b) {
  return a.source == b.source && a.line == b.line && a.column == b.column;
}

}  // namespace

void WrittenPrices::add_layer(const Value& job, config::ResolveOptions options) {
  Layer& layer = layers_.emplace_back();
  if (job[price_key].is_null()) return;
  const Value part = priced_part(job, std::move(options));
  layer = {.price = part[price_key], .places = places_of_price(job), .types = instance_types_in(part)};
  last_types_ = layer.types;
}

void WrittenPrices::share_last_layers(std::size_t count, const WrittenPrices& other) {
  for (std::size_t back = 1; back <= count; ++back)
    layers_[layers_.size() - back].types = other.layers_[other.layers_.size() - back].types;
}

Value WrittenPrices::price() const {
  Value found;
  const Layer none;
  const Layer* before = &none;
  for (const Layer& layer : layers_) {
    const bool is_written =
        layer.price != before->price || !std::ranges::equal(layer.places, before->places, is_same_place);
    if (layer.price.is_null() || (is_written && layer.types == last_types_)) found = layer.price;
    before = &layer;
  }
  return found;
}

}  // namespace sortie::job
