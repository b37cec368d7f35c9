#pragma once

#include <optional>
#include <string>

#include "prepare/engines.hpp"
#include "prepare/image/build_spec.hpp"

namespace sortie::prepare {

/// Turns a job's `image` into an `image_uri`, so that no back end knows of building: at first one with placeholders,
/// and once the image is there, one that names it by digest. It does nothing for a job without `image`.
class ImageStep {
 public:
  explicit ImageStep(ImageUse use = {}) : use_(std::move(use)) {}

  /// Sets `image_uri` in `document`, of which `job` is a look. Returns whether it did.
  bool name_image(Value& document, const Job& job, const Facts& facts);
  /// Adds the mistakes of the job's `image`, and its line of the summary.
  void check(const Job& job, Plan& plan, Findings& findings);

  /// The order, for as long as the job names a placeholder.
  [[nodiscard]] const image::BuildSpec* pending() const { return order_ && !uri_ ? &*order_ : nullptr; }
  void settle(std::string uri) { uri_ = std::move(uri); }
  /// Makes the document name the settled image in place of building one.
  void pin(Value& document) const;

 private:
  [[nodiscard]] std::optional<image::BuildSpec> order_in(const Job& job) const;

  ImageUse use_;
  bool clashes_ = false;
  std::optional<image::BuildSpec> order_;
  std::optional<std::string> uri_;
};

}  // namespace sortie::prepare
