#include "prepare/image/builder.hpp"

#include <fmt/format.h>

#include "aws/ecr.hpp"
#include "core/base/digest.hpp"
#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "prepare/image/build_files.hpp"

namespace sortie::image {

Builder::Builder(BuildSpec spec, Progress& progress)
    : spec_(std::move(spec)), progress_(progress), store_(store_for(spec_, progress)) {}

std::string Builder::tag_of_inputs() const {
  return "inputs-" + digest_of(digest_of_inputs(spec_.tool, spec_.build) + spec_.repository.tag);
}

std::optional<std::string> Builder::require(const std::string& tag, Pulling pulling, Findings& findings) {
  auto image = store_->find(tag, pulling);
  if (image) return image;
  findings.push_back({.code = "image.not-built",
                      .key = "image.mode",
                      .message = fmt::format("there is no image {}:{} to {}", spec_.repository.repository(), tag,
                                             spec_.mode == Mode::reuse ? "reuse" : "update"),
                      .hint = "build it first, with image.mode=full"});
  return std::nullopt;
}

std::optional<std::string> Builder::look_up(Pulling pulling, Findings& findings) {
  if (spec_.mode == Mode::reuse) return require(spec_.repository.tag, pulling, findings);
  if (spec_.mode == Mode::update) full_image_ = require(full_tag(), pulling, findings).value_or("");
  if (spec_.mode != Mode::automatic) return std::nullopt;
  inputs_tag_ = tag_of_inputs();
  return store_->find(inputs_tag_, pulling);
}

std::optional<std::string> Builder::find(Pulling pulling, Findings& findings) {
  try {
    if (auto image = look_up(pulling, findings)) {
      if (pulling == Pulling::if_need_be) progress_.say("nothing to build: the image is " + *image);
      return image;
    }
  } catch (const Error& error) {
    // A build is always right for `auto`. Some registries deny reading a repository that its first push will make.
    const bool can_do_without = pulling == Pulling::never || error.code() == "image.no-answer";
    const bool must_know = pulling == Pulling::if_need_be && spec_.mode != Mode::automatic;
    if (error.kind() != ErrorKind::outside || !can_do_without || must_know) throw;
    findings.push_back(
        {Severity::note, "image.not-checked", "image", fmt::format("could not check the image: {}", error.what())});
  }
  if (spec_.mode != Mode::reuse) spec_.tool.require();
  return std::nullopt;
}

// A build for this machine reaches AWS only for a base image that it could not do without.
void Builder::log_in_to_bases(const container::Build& build) {
  Strings bases = base_images(read_file(build.dockerfile), build.arguments).all;
  std::erase_if(bases, [&](const std::string& base) {
    return base == full_image_ || (spec_.stays_here && spec_.tool.id_of(base));
  });
  aws::log_in_for(bases, spec_.tool, spec_.profile, progress_);
}

// The job needs none of these tags, and a repository may refuse to move one.
void Builder::also_publish(const std::string& image, const std::string& tag) {
  try {
    spec_.tool.tag(image, store_->repository() + ":" + tag);
    Progress silent;
    store_->publish(tag, silent);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::interrupted) throw;
    progress_.say(fmt::format("could not set the tag {}, so later launches will not find this image by it: {}", tag,
                              error.what()));
  }
}

std::string Builder::build(const std::string& launch) {
  const bool is_update = spec_.mode == Mode::update;
  store_->open();
  container::Build build = spec_.build;
  if (is_update) {
    // BuildKit takes no image id after FROM.
    build.arguments.emplace_back(full_image_argument,
                                 spec_.stays_here ? store_->repository() + ":" + full_tag() : full_image_);
  } else if (inputs_tag_.empty()) {
    inputs_tag_ = tag_of_inputs();
  }
  log_in_to_bases(build);

  // No other launch has this tag, so what is published under it is what was built here.
  const std::string own_tag = "run-" + launch;
  const std::string built = store_->repository() + ":" + own_tag;
  progress_.say("building " + build.dockerfile.string());
  spec_.tool.build(build, built, progress_);
  // After a change during the build, nobody knows which of the two the image holds.
  const bool holds_inputs = !is_update && tag_of_inputs() == inputs_tag_;
  std::string image = store_->publish(own_tag, progress_);

  if (!is_update) also_publish(built, full_tag());
  also_publish(built, spec_.repository.tag);
  if (holds_inputs) also_publish(built, inputs_tag_);
  return image;
}

}  // namespace sortie::image
