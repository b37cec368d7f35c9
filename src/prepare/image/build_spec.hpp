#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/container/reference.hpp"
#include "core/container/tool.hpp"
#include "job/job.hpp"
#include "job/shape.hpp"

namespace sortie::image {

enum class Mode { automatic, full, update, reuse };

/// The build argument through which an update Dockerfile is given the last full image.
inline constexpr std::string_view full_image_argument = "SORTIE_FULL_IMAGE";

/// What a job's `image` asks for, with its defaults filled in.
struct BuildSpec {
  Mode mode = Mode::automatic;
  /// Of `update_dockerfile` when the mode is `update`. Its paths are empty when the job gives none.
  container::Build build;
  /// Always has a tag. Without a registry it is in the account's ECR.
  container::Reference repository;
  container::ContainerTool tool;
  /// For containers on this machine: nothing is pushed.
  bool stays_here = false;
  std::optional<std::string> region;
  std::string profile;
};

std::vector<job::KeyGroup> keys();

/// The job must have an `image`. This reads no file of the build and runs nothing.
BuildSpec build_spec_of(const Job& job, container::ContainerTool tool, bool stays_here);

/// The mistakes that show offline.
void check_build_spec(const BuildSpec& spec, const Job& job, Findings& findings);

/// The image's name until it is made, with `<digest>` and, for an account that is not known, `<account>`.
std::string placeholder_for(const BuildSpec& spec, const std::optional<std::string>& account);

/// Equal for specs that one image serves.
std::string identity_of(const BuildSpec& spec);

/// What `run` will do, in one line.
std::string describe(const BuildSpec& spec);

}  // namespace sortie::image
