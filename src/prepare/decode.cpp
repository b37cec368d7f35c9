#include "job/keys.hpp"
#include "prepare/stages.hpp"

namespace sortie::prepare {

Decoded decode(const Expanded& expanded) {
  Decoded decoded;
  decoded.job = job::decode(expanded.plain, job_shape(), decoded.findings);
  const Job& job = decoded.job;
  if (!job.document.contains("image")) return decoded;
  decoded.builds_image = !job.image_uri && Engines::info(job.backend).image_use(job).is_wanted;
  if (job.image_uri) {
    decoded.findings.push_back({.code = "image.two-images",
                                .key = "image_uri",
                                .message = "image and image_uri each name the job's image",
                                .hint = "keep one, and set the other to null"});
  }
  return decoded;
}

image::BuildSpec image_build(const Job& job) {
  const ImageUse use = Engines::info(job.backend).image_use(job);
  return image::build_spec_of(job, container::ContainerTool::find(use.engine), use.stays_here);
}

void set_image_uri(Value& document, const std::string& uri) {
  // It takes the position of `image`, so that findings about it point there.
  Value::Entry entry{.key = "image_uri", .value = uri, .position = document.entry("image")->position};
  entry.value.place(entry.position);
  document.set(std::move(entry));
}

void set_image_uri(Job& job, const std::string& uri) {
  set_image_uri(job.document, uri);
  job.image_uri = uri;
}

}  // namespace sortie::prepare
