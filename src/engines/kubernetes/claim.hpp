#pragma once

#include <filesystem>
#include <string>

#include "core/base/progress.hpp"
#include "core/bundle/manifest.hpp"
#include "engines/kubernetes/saved_plan.hpp"

namespace sortie::kubernetes {

/// A run's storage claim, reached through a pod that lives as long as this object. Places are folders on the claim.
class Claim {
 public:
  /// `job` is the planned object, from whose pods this one takes its image, account and tolerations.
  Claim(const SavedPlan& saved, const Value& job, Progress& progress);
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim();

  /// Equal for two jobs whose pods would reach the claim as the same user.
  static std::string identity(const SavedPlan& saved, const Value& job);

  /// Makes `place` hold the files, or with `archive_name` their archive. It appears whole, and is never filled twice.
  void put(const bundle::Manifest& manifest, const std::string& place, const std::string& archive_name = {}) const;
  /// Copies `model` and `output` from below `place`. Nothing is written outside `into`.
  void get_results(const std::string& place, const fs::path& into) const;
  [[nodiscard]] bool holds_anything(const Strings& places) const;
  /// The copy appears whole. False, with nothing changed, when `to` holds other files.
  [[nodiscard]] bool copy(const std::string& from, const std::string& to) const;
  /// Removes these folders from below `place`, and `place` if that empties it. Returns whether it is still there.
  [[nodiscard]] bool remove(const std::string& place, const Strings& parts) const;

 private:
  void wait_until_running() const;
  void remove_pod() const noexcept;
  /// Runs one of our own scripts in the claim's top folder. Users' text goes in as its arguments.
  std::string run(const std::string& script, const Strings& arguments, ToolOptions options = {}) const;

  Kubectl kubectl_;
  std::string pod_;
  bool is_scripts_user_;  ///< whether the pod certainly runs as the same user as the script
  Progress& progress_;
};

}  // namespace sortie::kubernetes
