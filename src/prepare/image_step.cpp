#include "prepare/image_step.hpp"

namespace sortie::prepare {
namespace {

/// In the place of `image`, so that findings about it point there.
void set_uri(Value& document, const std::string& uri) {
  Value::Entry entry{.key = "image_uri", .value = uri, .position = document.entry("image")->position};
  entry.value.place(entry.position);
  document.set(std::move(entry));
}

}  // namespace

std::optional<image::BuildSpec> ImageStep::order_in(const Job& job) const {
  if (!job.document.contains("image") || !use_.is_wanted) return std::nullopt;
  return image::build_spec_of(job, container::ContainerTool::find(use_.engine), use_.stays_here);
}

bool ImageStep::name_image(Value& document, const Job& job, const Facts& facts) {
  clashes_ = job.image_uri && job.document.contains("image");
  const auto order = clashes_ ? std::nullopt : order_in(job);
  if (order) set_uri(document, uri_.value_or(image::placeholder_for(*order, facts.account)));
  return order.has_value();
}

void ImageStep::check(const Job& job, Plan& plan, Findings& findings) {
  // A back end that will not use the image says so itself.
  order_ = clashes_ || !plan.node.image ? std::nullopt : order_in(job);
  if (order_) {
    image::check_build_spec(*order_, job, findings);
    plan.summary.emplace_back("builds", image::describe(*order_));
  } else if (clashes_) {
    findings.push_back({.code = "image.two-images",
                        .key = "image_uri",
                        .message = "image and image_uri each name the job's image",
                        .hint = "keep one, and set the other to null"});
  }
}

void ImageStep::pin(Value& document) const {
  if (!uri_) return;
  set_uri(document, *uri_);
  document.erase("image");
}

}  // namespace sortie::prepare
