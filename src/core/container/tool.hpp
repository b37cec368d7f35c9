#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/base/progress.hpp"
#include "core/base/text.hpp"
#include "core/base/time.hpp"

namespace sortie::container {

struct Build {
  std::filesystem::path dockerfile;
  std::filesystem::path context;
  Named<std::string> arguments;
  std::optional<std::string> platform;
  Strings options;
};

/// A registry's answer about an image. Neither `digest` nor `absent` means that it is not known.
struct RegistryAnswer {
  std::optional<std::string> digest;
  bool absent = false;
  std::string words;  ///< the tool's own message
};

/// Docker or Podman. What fails is an outside Error with the tool's own message.
struct ContainerTool {
  std::string program;

  /// The one that is `chosen`, else SORTIE_CONTAINER_ENGINE, else the first on PATH. It runs nothing.
  static ContainerTool find(const std::optional<std::string>& chosen = std::nullopt);

  /// Its version. Fails with advice when it is missing or does not answer.
  std::string require(Seconds timeout = Seconds(60)) const;
  /// Empty when the image is not on this machine.
  [[nodiscard]] std::optional<std::string> id_of(const std::string& image) const;

  /// The .dockerignore file, or its like, that the build will use.
  [[nodiscard]] std::optional<std::filesystem::path> ignore_file(const Build& build) const;
  void build(const Build& build, const std::string& name, Progress& progress) const;
  void tag(const std::string& image, const std::string& name) const;

  void log_in(const std::string& registry, const std::string& user, const std::string& password) const;
  /// Returns the digest of what this push sent, even if another has since moved the tag.
  std::string push(const std::string& name, Progress& progress) const;
  void pull(const std::string& image, Progress& progress) const;
  /// Downloads no layer, and so cannot always tell.
  [[nodiscard]] RegistryAnswer ask_registry(const std::string& name) const;
  [[nodiscard]] RegistryAnswer ask_by_pulling(const std::string& name, const std::optional<std::string>& platform,
                                              Progress& progress) const;

  [[nodiscard]] bool is_podman() const { return std::filesystem::path(program).filename() == "podman"; }
};

}  // namespace sortie::container
