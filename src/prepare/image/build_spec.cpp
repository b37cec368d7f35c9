#include "prepare/image/build_spec.hpp"

#include <fmt/format.h>

#include <utility>

#include "aws/settings.hpp"
#include "core/base/digest.hpp"
#include "core/base/files.hpp"
#include "core/catalog/regions.hpp"
#include "job/types.hpp"
#include "prepare/image/build_files.hpp"

namespace sortie::image {
namespace {

using namespace job;

struct Settings {
  std::optional<WrittenPath> dockerfile;
  std::optional<WrittenPath> context;
  Named<std::string> build_args;
  std::optional<std::string> repository;
  Mode mode = Mode::automatic;
  std::optional<WrittenPath> update_dockerfile;
  std::optional<std::string> platform;
  Strings options;
};

const Type<Settings>& settings_type() {
  static const auto type = record<Settings>({
      key("dockerfile", &Settings::dockerfile, path(), "The Dockerfile; by default the one in `context`."),
      key("context", &Settings::context, path(),
          "The folder that the build may copy from; by default the Dockerfile's."),
      key("build_args", &Settings::build_args, map_of(text()), "Values for the Dockerfile's `ARG`s."),
      key("repository", &Settings::repository, text(),
          "Where to push: a name in the account's ECR, or `HOST/NAME` in any registry; `:TAG` may follow."),
      key("mode", &Settings::mode, enumeration<Mode>({"auto", "full", "update", "reuse"}),
          "Whether to build when something has changed, always, only `update_dockerfile`, or never.")
          .by_default("auto"),
      key("update_dockerfile", &Settings::update_dockerfile, path(),
          "What `update` builds on top of the last full image."),
      key("platform", &Settings::platform, text(),
          "What to build for; by default `linux/amd64`, and on `local` this machine's."),
      key("options", &Settings::options, texts(), "Further arguments for `docker build`, such as `--target=train`."),
  });
  return type;
}

container::Build build_of(const Settings& settings, bool stays_here) {
  container::Build build{.arguments = settings.build_args, .platform = settings.platform, .options = settings.options};
  if (!build.platform && !stays_here) build.platform = "linux/amd64";
  if (settings.context) {
    build.context = settings.context->resolved();
  } else if (const auto& file = settings.dockerfile ? settings.dockerfile : settings.update_dockerfile) {
    build.context = file->resolved().parent_path();
  }
  if (const auto& file = settings.mode == Mode::update ? settings.update_dockerfile : settings.dockerfile) {
    build.dockerfile = file->resolved();
  } else if (settings.mode != Mode::update && settings.context) {
    build.dockerfile = build.context / "Dockerfile";
  }
  return build;
}

void check_repository(const BuildSpec& spec, const Value& written, Findings& findings) {
  // Leaves room for `-full` in the 128 characters of a tag.
  constexpr std::size_t longest_tag = 123;
  const auto report = [&](std::string code, std::string message, std::string hint) {
    findings.push_back(
        {.code = std::move(code), .key = "image.repository", .message = std::move(message), .hint = std::move(hint)});
  };
  const container::Reference given = container::Reference::of(written.text());
  if (written.is_null()) {
    if (!spec.stays_here)
      report("image.no-repository", "the nodes pull the image from a repository, and the job names none",
             "give a name in your account's ECR, or HOST/NAME in any registry");
  } else if (!given.digest.empty()) {
    report("image.bad-repository", "a digest names one finished image", "give it as image_uri, in place of image");
  } else if (!given.is_valid() || given.tag.size() > longest_tag) {
    report("image.bad-repository", written.text() + " is not a repository's name",
           "write [HOST/]NAME[:TAG], with a NAME of lower-case letters and digits joined by . _ - or /");
  } else if (spec.repository.registry.empty() && !spec.region) {
    report("image.no-region", "a name without a host is in your account's ECR, and no AWS region is set",
           "set `region` or AWS_REGION, or name a registry, as in docker.io/USER/NAME");
  }
}

bool require(bool found, std::string_view kind, const fs::path& path, std::string key, Findings& findings) {
  if (found) return true;
  findings.push_back({.code = "image.missing-file",
                      .key = std::move(key),
                      .message = fmt::format("there is no {} {}", kind, path.string()),
                      .hint = "a path is relative to the file that holds it"});
  return false;
}

void check_build(const BuildSpec& spec, const Value& written, Findings& findings) {
  const bool is_update = spec.mode == Mode::update;
  const std::string key = is_update ? "image.update_dockerfile" : "image.dockerfile";
  const container::Build& build = spec.build;
  if (build.dockerfile.empty()) {
    findings.push_back({.code = "image.no-dockerfile",
                        .key = key,
                        .message = "the job names no Dockerfile to build",
                        .hint = "set " + key});
    return;
  }
  std::error_code counts_as_absent;
  if (written.contains("context") &&
      !require(fs::is_directory(build.context, counts_as_absent), "folder", build.context, "image.context", findings))
    return;
  if (!require(fs::is_regular_file(build.dockerfile, counts_as_absent), "file", build.dockerfile, key, findings) ||
      !is_update)
    return;

  auto arguments = build.arguments;
  arguments.emplace_back(full_image_argument, full_image_argument);
  if (base_images(read_file(build.dockerfile), arguments).of_result == full_image_argument) return;
  findings.push_back(
      {.code = "image.update-base",
       .key = key,
       .message = "this Dockerfile does not build on the last full image",
       .hint = fmt::format("start it with the lines `ARG {0}` and `FROM ${{{0}}}`", full_image_argument)});
}

}  // namespace

std::vector<KeyGroup> keys() {
  return {{"The image",
           {{.name = "image",
             .shape = settings_type().shape,
             .meaning = "An image that `run` builds and pushes, in place of `image_uri`."}}}};
}

BuildSpec build_spec_of(const Job& job, container::ContainerTool tool, bool stays_here) {
  const Settings settings = settings_type().read(job.document["image"]);
  BuildSpec spec{.mode = settings.mode,
                 .build = build_of(settings, stays_here),
                 .repository = container::Reference::of(settings.repository.value_or("")),
                 .tool = std::move(tool),
                 .stays_here = stays_here,
                 .profile = job.document["profile"].text()};
  if (spec.repository.tag.empty()) spec.repository.tag = "latest";
  if (stays_here) {
    // Under names of its own, so that what is tried here never passes for what was pushed.
    spec.repository.registry = "localhost";
    spec.repository.path =
        "sortie/" + (settings.repository ? spec.repository.path : digest_of(spec.build.context.native()).substr(0, 12));
  }
  if (spec.repository.registry.empty()) spec.region = aws::find_region(job.region.value_or(""), spec.profile);
  return spec;
}

void check_build_spec(const BuildSpec& spec, const Job& job, Findings& findings) {
  const Value& written = job.document["image"];
  check_repository(spec, written["repository"], findings);
  if (spec.mode != Mode::reuse) check_build(spec, written, findings);
}

std::string placeholder_for(const BuildSpec& spec, const std::optional<std::string>& account) {
  container::Reference name = spec.repository;
  if (name.registry.empty()) {
    const std::string region = spec.region.value_or("<region>");
    name.registry = fmt::format("{}.dkr.ecr.{}.{}", account.value_or(std::string(catalog::unknown_account)), region,
                                catalog::partition_of(region).dns_suffix);
  }
  if (!spec.repository.is_valid()) name.path = "image";
  return (spec.stays_here ? "" : name.repository() + "@") + "sha256:<digest>";
}

std::string identity_of(const BuildSpec& spec) {
  Strings parts{describe(spec),
                placeholder_for(spec, std::nullopt),
                spec.repository.repository(),
                spec.repository.tag,
                spec.tool.program,
                spec.profile};
  for (const auto& [name, value] : spec.build.arguments) parts.push_back(name + "=" + value);
  parts.append_range(spec.build.options);
  return shell_words(parts);
}

std::string describe(const BuildSpec& spec) {
  const std::string place = spec.stays_here                    ? "on this machine"
                            : spec.repository.registry.empty() ? "in ECR"
                                                               : "in its registry";
  const std::string what = fmt::format("{} from {}{}", spec.build.dockerfile.string(), spec.build.context.string(),
                                       spec.build.platform ? " for " + *spec.build.platform : "");
  const std::string then = spec.stays_here ? "" : ", then pushed";
  switch (spec.mode) {
    case Mode::automatic:
      return fmt::format("{}{}, unless the same is already {}", what, then, place);
    case Mode::full:
      return what + then;
    case Mode::update:
      return fmt::format("{} on top of the last full image{}", what, then);
    case Mode::reuse:
      return fmt::format("nothing: it takes {}:{} {}", spec.repository.repository(), spec.repository.tag, place);
  }
  std::unreachable();
}

}  // namespace sortie::image
