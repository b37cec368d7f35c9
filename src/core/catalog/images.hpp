#pragma once

#include <expected>
#include <span>
#include <string>
#include <string_view>

#include "core/base/text.hpp"

namespace sortie::catalog {

/// A row of data/images.tsv: one of the images that AWS publishes.
struct Image {
  std::string_view framework;
  std::string_view scope;
  std::string_view version;
  Strings aliases;
  std::string_view base;  ///< Hugging Face's: `pytorch2.1.0`
  Strings base_aliases;
  Strings pythons;
  Strings processors;
  std::string_view repository;
  std::string_view tag;  ///< with {version}, {base}, {processor} and {py}
  std::string_view registries;
  std::string_view region_rule;

  [[nodiscard]] Strings regions() const;
};

/// Oldest first within a framework and scope.
std::span<const Image> all_images();

/// Whether the repository of that account is one in which AWS publishes PyTorch images.
bool publishes_pytorch(std::string_view account, std::string_view repository);

struct ImageQuery {
  /// As in the table: `pytorch`, `huggingface`, either with `-training-compiler`, `pytorch-smp`,
  /// `hyperpod-recipes-neuron`, `debugger`, `detailed-profiler`. `pytorch` on Trainium means `pytorch-neuron`.
  std::string framework = "pytorch";
  /// `training`, `inference` (on Graviton that means `inference_graviton`) or `rule`.
  std::string scope = "training";
  std::string version;        ///< or an alias. May be empty when the framework has only one
  std::string base;           ///< `pytorch2.1.0`, `tensorflow2.6`
  std::string py_version;     ///< may be empty when the version has only one
  std::string instance_type;  ///< decides the processor
  std::string processor;      ///< in place of `instance_type`. Both may be empty when the version has only one
  std::string region;
  bool smdistributed = false;  ///< PyTorch 1.6 has an image of its own for it
};

/// Why there is no image. The caller knows which of its keys holds the part at fault.
struct NoImage {
  enum class Part { framework, version, base, py_version, processor, region };
  Part part = Part::version;
  std::string message;
  std::string hint;  ///< names the choices, or the newest of them
  Strings choices;   ///< what that part could be; versions newest first
};

struct FoundImage {
  std::string uri;
  const Image* row = nullptr;  ///< has the full version for an alias
};

/// Finds the image as the SageMaker SDK does. Like it, this refuses P2 instances from PyTorch 1.13 on, and a short
/// version with a full base version.
std::expected<FoundImage, NoImage> find_image(const ImageQuery& query);

}  // namespace sortie::catalog
