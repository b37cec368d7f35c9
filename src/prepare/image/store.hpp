#pragma once

#include <memory>
#include <optional>
#include <string>

#include "prepare/image/build_spec.hpp"

namespace sortie::image {

/// Whether a look-up may download an image, when nothing else can tell its digest.
enum class Pulling { never, if_need_be };

/// Where a spec's images are kept: on this machine, in ECR or in another registry.
/// What it returns names an image by its content, so a tag that moves later changes no job.
class Store {
 public:
  Store() = default;
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  virtual ~Store() = default;

  /// The repository's full name, as the container tool takes it.
  virtual std::string repository() = 0;
  /// Empty when there is no such image. Not being able to tell is an Error.
  virtual std::optional<std::string> find(const std::string& tag, Pulling pulling) = 0;
  /// Makes it ready to be built from and published to.
  virtual void open() {}
  /// Publishes the image that has this tag on this machine.
  virtual std::string publish(const std::string& tag, Progress& progress) = 0;
};

/// It reaches nothing until it is asked to. `spec` must outlive it.
std::unique_ptr<Store> store_for(const BuildSpec& spec, Progress& progress);

}  // namespace sortie::image
