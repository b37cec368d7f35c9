#include "core/container/tool.hpp"

#include <algorithm>
#include <array>

#include "core/base/environment.hpp"
#include "core/base/files.hpp"
#include "core/base/tool.hpp"
#include "core/config/json.hpp"
#include "core/container/reference.hpp"

namespace sortie::container {
namespace {

// Compiling CUDA extensions takes hours.
constexpr std::chrono::hours longest_build{24};
constexpr std::chrono::hours longest_transfer{12};

ToolResult run_shown(const Command& command, Seconds timeout, Progress& progress) {
  constexpr std::size_t kept = std::size_t{1} << 16;
  std::string out;
  const auto show = [&](std::string_view bytes) { progress.output(bytes); };
  const auto show_and_keep = [&](std::string_view bytes) {
    show(bytes);
    out += bytes;
    if (out.size() > 2 * kept) out.erase(0, out.size() - kept);
  };
  ToolResult result = run_tool(command, {.timeout = timeout, .on_output = show_and_keep, .on_errors = show});
  result.out = std::move(out);
  return result;
}

/// The last `sha256:...` that follows `label`.
std::optional<std::string> digest_after(const std::string& label, std::string_view text) {
  constexpr std::size_t length = 7 + 64;
  const auto at = text.rfind(label + "sha256:");
  if (at == std::string_view::npos || text.size() < at + label.size() + length) return std::nullopt;
  return std::string(text.substr(at + label.size(), length));
}

RegistryAnswer answer_in(const ToolResult& failed) {
  constexpr std::array ways_to_say_absent{"no such manifest", "manifest unknown", "name unknown", ": not found"};
  const std::string words(trim(failed.err));
  return {.absent = std::ranges::any_of(ways_to_say_absent, [&](const char* way) { return words.contains(way); }),
          .words = words};
}

/// A link, or the script of the package podman-docker. Podman's options and output are not all Docker's.
bool only_starts_podman(const fs::path& program) {
  constexpr std::uintmax_t longest_script = 4096;
  std::error_code counts_as_docker;
  if (fs::canonical(program, counts_as_docker).filename() == "podman") return true;
  return fs::file_size(program, counts_as_docker) <= longest_script && read_file(program).contains("podman \"$@\"");
}

/// Only BuildKit takes `--output`, and the user's own options may have one.
bool may_choose_output(const std::string& docker, const Build& build) {
  const auto is_output = [](const std::string& option) {
    return option.starts_with("--output") || option.starts_with("-o");
  };
  return variable("DOCKER_BUILDKIT") != "0" && std::ranges::none_of(build.options, is_output) &&
         run_tool({.argv = {docker, "buildx", "version"}}).exit_code == 0;
}

fs::path ignore_file_beside(const fs::path& dockerfile) { return dockerfile.string() + ".dockerignore"; }

}  // namespace

ContainerTool ContainerTool::find(const std::optional<std::string>& chosen) {
  if (chosen) return {*chosen};
  if (auto named = variable("SORTIE_CONTAINER_ENGINE")) return {std::move(*named)};
  const auto docker = find_program("docker");
  return {(!docker || only_starts_podman(*docker)) && find_program("podman") ? "podman" : "docker"};
}

std::string ContainerTool::require(Seconds timeout) const {
  if (!find_program(program)) {
    throw outside_error("system.missing-program", "the job needs containers, and there is no " + program + " on PATH",
                        "install Docker or Podman");
  }
  const Command version{
      .argv = {program, "version", "--format", is_podman() ? "{{.Client.Version}}" : "{{.Server.Version}}"}};
  const auto result = run_tool(version, {.timeout = timeout});
  if (result.exit_code != 0)
    throw tool_error(version, result, "start the " + program + " service, and check that your user may use it");
  return std::string(trim(result.out));
}

std::optional<std::string> ContainerTool::id_of(const std::string& image) const {
  const auto result = run_tool({.argv = {program, "image", "inspect", "--format", "{{.Id}}", "--", image}});
  if (result.exit_code != 0) return std::nullopt;
  const std::string id(trim(result.out));
  return id.starts_with("sha256:") ? id : "sha256:" + id;
}

std::optional<fs::path> ContainerTool::ignore_file(const Build& build) const {
  std::vector candidates{ignore_file_beside(build.dockerfile), build.context / ".dockerignore"};
  if (is_podman()) {
    candidates.insert(candidates.begin() + 1,
                      {build.dockerfile.string() + ".containerignore", build.context / ".containerignore"});
  }
  for (const auto& candidate : candidates) {
    if (std::error_code counts_as_absent; fs::exists(candidate, counts_as_absent)) return candidate;
  }
  return std::nullopt;
}

void ContainerTool::build(const Build& build, const std::string& name, Progress& progress) const {
  // An attestation would make the image an OCI index, which SageMaker is reported to refuse.
  Command command{.argv = {program, "build", "--file", build.dockerfile, "--tag", name},
                  .set = {{"BUILDX_NO_DEFAULT_ATTESTATIONS", "1"}}};
  const auto ignored = ignore_file(build);
  if (is_podman()) {
    // Its default format drops SHELL and HEALTHCHECK.
    command.argv.append_range(Strings{"--format", "docker"});
    if (ignored) command.argv.append_range(Strings{"--ignorefile", *ignored});
  } else if (ignored == ignore_file_beside(build.dockerfile)) {
    // The older builder would not read that file.
    command.set.emplace_back("DOCKER_BUILDKIT", "1");
  }
  // Docker's containerd store would keep and push an OCI manifest, which SageMaker's CreateModel refuses.
  if (!is_podman() && may_choose_output(program, build))
    command.argv.append_range(Strings{"--output", "type=docker,oci-mediatypes=false"});
  if (build.platform) command.argv.append_range(Strings{"--platform", *build.platform});
  for (const auto& [argument, value] : build.arguments)
    command.argv.append_range(Strings{"--build-arg", argument + "=" + value});
  command.argv.append_range(build.options);
  command.argv.push_back(build.context);
  const auto result = run_shown(command, longest_build, progress);
  if (result.exit_code != 0)
    throw tool_error(command, result, "mend " + build.dockerfile.string() + "; nothing was pushed or submitted");
}

void ContainerTool::tag(const std::string& image, const std::string& name) const {
  tool_output({.argv = {program, "tag", image, name}});
}

void ContainerTool::log_in(const std::string& registry, const std::string& user, const std::string& password) const {
  tool_output({.argv = {program, "login", "--username", user, "--password-stdin", registry}}, {.input = password});
}

std::string ContainerTool::push(const std::string& name, Progress& progress) const {
  const TemporaryFolder scratch;
  const fs::path digest_file = scratch.path() / "digest";
  Command command{.argv = {program, "push", name}};
  if (is_podman()) command.argv.insert(command.argv.end() - 1, {"--digestfile", digest_file});
  const auto result = run_shown(command, longest_transfer, progress);
  const auto digest = is_podman() ? digest_after("", read_file_if_present(digest_file).value_or(""))
                                  : digest_after("digest: ", result.out);
  if (result.exit_code == 0 && digest) return *digest;
  throw tool_error(command, result,
                   "check image.repository, and that you may push there; outside ECR, `" + program + " login` first");
}

void ContainerTool::pull(const std::string& image, Progress& progress) const {
  progress.say("pulling " + image);
  const Command command{.argv = {program, "pull", "--", image}};
  const auto result = run_shown(command, longest_transfer, progress);
  if (result.exit_code != 0)
    throw tool_error(command, result, "check image_uri, and `" + program + " login` if its registry is private");
}

RegistryAnswer ContainerTool::ask_registry(const std::string& name) const {
  if (is_podman()) return {.words = "Podman can only ask by pulling"};
  Command command{.argv = {program, "manifest", "inspect", "--verbose", name}};
  // The daemon takes plain HTTP from this machine's own registries; this command must be told to.
  const std::string registry = Reference::of(name).registry;
  const std::string host = registry.substr(0, registry.rfind(':'));
  if (host == "localhost" || host == "127.0.0.1") command.argv.emplace_back("--insecure");
  const auto result = run_tool(command);
  if (result.exit_code != 0) return answer_in(result);
  const Value answer = config::parse_json(result.out).value_or(Value());
  return {.digest = digest_after("", answer["Descriptor"]["digest"].text()),
          .words = "it is an index of several images"};
}

RegistryAnswer ContainerTool::ask_by_pulling(const std::string& name, const std::optional<std::string>& platform,
                                             Progress& progress) const {
  Command command{.argv = {program, "pull", name}};
  if (platform) command.argv.insert(command.argv.end() - 1, {"--platform", *platform});
  progress.say("looking for " + name);
  const auto result = run_tool(command, {.timeout = longest_transfer});
  if (result.exit_code != 0) return answer_in(result);
  if (!is_podman()) return {.digest = digest_after("Digest: ", result.out), .words = result.out};
  // Podman does not say which it pulled, and an image that was built here also has a digest that no registry knows.
  const auto known = tool_output({.argv = {program, "image", "inspect", "--format", "{{json .RepoDigests}}", name}});
  const std::string repository = Reference::of(name).repository();
  for (const auto& candidate : config::parse_json(known).value_or(Value()).texts()) {
    command.argv.back() = candidate;
    const Reference reference = Reference::of(candidate);
    if (reference.repository() == repository && run_tool(command, {.timeout = longest_transfer}).exit_code == 0)
      return {.digest = reference.digest};
  }
  return {.words = "Podman knows no digest of it that the registry has"};
}

}  // namespace sortie::container
