#include "prepare/fit/memory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace sortie::fit {
namespace {

// Sums are in doubles, which cannot overflow here and are exact up to 2^53.
constexpr double most_parameters = 1e15;
constexpr double most_bytes = 1e18;
constexpr double half_precision = 2;

double real(Count count) { return static_cast<double>(count); }
Count whole(double bytes) { return static_cast<Count>(std::min(std::ceil(bytes), most_bytes)); }

double key_value_width(const ModelShape& shape) {
  const Count head_width = shape.hidden / shape.heads;
  return real(shape.key_value_heads) * real(head_width);
}

double attention_parameters(const ModelShape& shape) {
  return real(shape.layers) * 2 * real(shape.hidden) * (real(shape.hidden) + key_value_width(shape));
}

double feed_forward_parameters(const ModelShape& shape) {
  return real(shape.layers) * 3 * real(shape.hidden) * real(shape.feed_forward) * real(shape.experts);
}

double lora_parameters(const ModelShape& shape, const Lora& lora) {
  const double hidden = real(shape.hidden);
  const double wide = (hidden + real(shape.feed_forward)) * real(shape.experts);
  const double narrow = hidden + key_value_width(shape);
  // An adapter has `rank` times the sum of its layer's two widths.
  const Named<double> modules{{"q_proj", 2 * hidden}, {"k_proj", narrow}, {"v_proj", narrow}, {"o_proj", 2 * hidden},
                              {"gate_proj", wide},    {"up_proj", wide},  {"down_proj", wide}};
  double widths = 0;
  for (const auto& [name, width] : modules) {
    const auto names_it = [&](const std::string& target) { return target.ends_with(name) || target == "all-linear"; };
    if (lora.targets.empty() || std::ranges::any_of(lora.targets, names_it)) widths += width;
  }
  return real(shape.layers) * real(lora.rank) * widths;
}

/// How many devices share one copy of a part, which is sharded from the given stage on.
double sharers(const Layout& layout, Sharded stage) {
  return real(layout.tensor) * real(layout.pipeline) * (layout.sharded >= stage ? real(layout.shards) : 1);
}

/// `trained` and `frozen_bytes` are of the whole model, less the experts that other devices hold.
Memory spread(double trained, double frozen_bytes, const Layout& layout) {
  if (layout.state_offloaded) return {};
  return {.weights = whole((trained * layout.bytes.weights + frozen_bytes) / sharers(layout, Sharded::weights)),
          .gradients = whole(trained * layout.bytes.gradients / sharers(layout, Sharded::gradients)),
          .optimizer = whole(trained * layout.bytes.optimizer / sharers(layout, Sharded::optimizer))};
}

// A layer keeps 34 bytes for each token and hidden unit when attention scores are not stored, and 2 when only its input
// is (Korthikanti et al., arXiv 2205.05198). The first stage of a pipeline holds as much as all the layers would.
double activation_bytes(const Layout& layout) {
  constexpr double whole_layer = 34;
  constexpr double logit = 4;
  const double layers = real(layout.shape.layers);
  const double kept = layout.recomputes_layers ? half_precision * layers + whole_layer : whole_layer * layers;
  const double per_token = (layout.activations_offloaded ? whole_layer : kept) * real(layout.shape.hidden) +
                           logit * real(layout.shape.vocabulary);
  return per_token * real(layout.batch.value) * real(layout.sequence) / real(layout.context) / real(layout.tensor);
}

}  // namespace

Count parameters_of(const ModelShape& shape) {
  if (std::min({shape.vocabulary, shape.hidden, shape.layers, shape.heads, shape.key_value_heads, shape.feed_forward,
                shape.experts}) == 0) {
    return 0;
  }
  const double hidden = real(shape.hidden);
  const double embeddings = (shape.tied_embeddings ? 1 : 2) * real(shape.vocabulary) * hidden;
  const double norms = hidden + real(shape.layers) * 2 * hidden;
  const double routers = shape.experts > 1 ? real(shape.layers) * hidden * real(shape.experts) : 0;
  const double total = embeddings + norms + routers + attention_parameters(shape) + feed_forward_parameters(shape);
  return total > most_parameters ? 0 : whole(total);
}

std::optional<Memory> memory_of(const Layout& layout) {
  const ModelShape& shape = layout.shape;
  const Count parameters = parameters_of(shape);
  if (std::min({parameters, layout.shards, layout.tensor, layout.pipeline, layout.expert, layout.context}) == 0) {
    return std::nullopt;
  }
  const double experts = shape.experts > 1 ? feed_forward_parameters(shape) : 0;
  const double held = real(parameters) - experts + experts / real(layout.expert);

  double trained = held;
  double frozen_bytes = layout.reference_model ? held * half_precision : 0;
  if (layout.lora) {
    constexpr double four_bits = 0.5;
    const double linear = attention_parameters(shape) + feed_forward_parameters(shape);
    const double quantized = layout.lora->quantized ? std::min(linear, held) : 0;
    trained = lora_parameters(shape, *layout.lora);
    frozen_bytes = quantized * four_bits + (held - quantized) * half_precision;
  }
  Memory memory = spread(trained, frozen_bytes, layout);
  memory.parameters = parameters;
  memory.trainable_parameters = layout.lora ? whole(trained) : parameters;
  memory.activations = whole(activation_bytes(layout));
  return memory;
}

std::string gigabytes(Count bytes) { return fmt::format("{:.1f} GB", real(bytes) / 1e9); }

}  // namespace sortie::fit
