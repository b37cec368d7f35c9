#pragma once

#include <optional>
#include <string>

#include "prepare/fit/arithmetic.hpp"

/// What training holds on one device, whatever the trainer.
namespace sortie::fit {

/// A decoder of the Llama, Mistral or Mixtral kind.
struct ModelShape {
  Count vocabulary = 0;
  Count hidden = 0;
  Count layers = 0;
  Count heads = 0;
  Count key_value_heads = 0;
  Count feed_forward = 0;
  Count experts = 1;  ///< 1 for a dense model, which has no router
  bool tied_embeddings = false;
};

/// Unknown (0) when any size of the model is unknown, or when the count exceeds 10^15.
Count parameters_of(const ModelShape& shape);

/// Bytes for each parameter that is trained. The default is Adam in mixed precision.
struct BytesPerParameter {
  int weights = 2;
  int gradients = 2;
  int optimizer = 12;
};

/// The stages of ZeRO (Rajbhandari et al., arXiv 1910.02054): each shards one more part.
enum class Sharded { nothing, optimizer, gradients, weights };

struct Lora {
  Count rank = 0;
  Strings targets;         ///< ends of module names, such as `q_proj`; empty for all linear layers
  bool quantized = false;  ///< the frozen linear layers take 4 bits
};

/// How a model is trained and spread over the devices.
struct Layout {
  ModelShape shape;
  BytesPerParameter bytes;
  Sharded sharded = Sharded::nothing;
  Count shards = 1;
  Count tensor = 1;
  Count pipeline = 1;
  Count expert = 1;
  Count context = 1;
  std::optional<Lora> lora;
  bool reference_model = false;  ///< DPO keeps a frozen copy
  bool state_offloaded = false;

  Term batch;  ///< sequences in one forward pass
  Count sequence = 0;
  bool recomputes_layers = false;
  bool activations_offloaded = false;
};

/// In bytes on one device.
struct Memory {
  Count parameters = 0;
  Count trainable_parameters = 0;
  Count weights = 0;
  Count gradients = 0;
  Count optimizer = 0;
  Count activations = 0;  ///< rough, and 0 when unknown

  /// A lower bound: it leaves out activations, buffers and the framework's own needs.
  [[nodiscard]] Count state() const { return weights + gradients + optimizer; }
};

/// Empty when the shape or a degree is unknown.
std::optional<Memory> memory_of(const Layout& layout);

/// The layout that a recipe asks for. Empty for a trainer or a model whose shape the recipe does not give.
std::optional<Layout> layout_of(const Setup& setup);

/// "31.4 GB".
std::string gigabytes(Count bytes);

}  // namespace sortie::fit
