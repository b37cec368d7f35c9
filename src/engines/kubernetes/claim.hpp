#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "core/bundle/manifest.hpp"
#include "engines/kubernetes/transfer_pod.hpp"

namespace sortie::kubernetes {

/// `make_folder ./PATH [MODE]`, for sh. A new folder is as open as the one above it, unless it has MODE, and belongs to
/// `$owner` if that is set. Several pods may make one at once.
inline constexpr std::string_view make_folder_function = R"sh(
owner=
make_folder() {
  [ -d "$1" ] || { make_folder "${1%/*}" && mkdir -m "${2:-$(stat -c %a "${1%/*}/")}" "$1" && chmod u+rwx "$1" &&
    { [ -z "$owner" ] || chown "$owner" "$1"; }; } || [ -d "$1" ]
})sh";

/// A run's storage claim, reached through a pod. Places are folders on the claim.
///
/// The pod runs as the job's do. Where that user is denied something, another pod takes over once: one that runs as
/// root if the namespace allows that, or else one whose `fsGroup` opens the claim, if that holds nothing yet.
class Claim {
 public:
  /// `job` is the planned object.
  Claim(SavedPlan saved, const Value& job, Progress& progress, const TransferOptions& options = {});

  /// Equal for two jobs whose pods would reach the claim as the same user.
  static std::string identity(const SavedPlan& saved, const Value& job);

  /// Makes each a private folder of the script's user, unless it exists.
  void make_folders(const Strings& places);
  /// Makes `place` hold the files, or with `archive_name` their archive. It appears whole, and is never filled twice.
  void put(const bundle::Manifest& manifest, const std::string& place, const std::string& archive_name = {});
  /// Copies those of `parts` that lie below `place`.
  void get(const std::string& place, const Strings& parts, const fs::path& into);
  [[nodiscard]] bool holds_anything(const Strings& places);
  /// The copy appears whole. False, with nothing changed, when `to` holds other files.
  [[nodiscard]] bool copy(const std::string& from, const std::string& to);
  /// Removes these folders from below `place`, and `place` if that empties it. Returns whether checkpoints are left.
  [[nodiscard]] bool remove(const std::string& place, const Strings& parts);

 private:
  std::string run(const std::string& script, const Strings& arguments, const ToolOptions& options = {});
  /// The output of a step that must succeed, in this pod or the one that takes over.
  std::string insist(const std::function<ToolResult(const Shell&)>& step);
  bool take_over();

  SavedPlan saved_;
  Value node_;
  Progress& progress_;
  TransferOptions options_;
  bool is_scripts_user_;  ///< whether the first pod certainly runs as the same user as the script
  std::string owner_;     ///< that user, once root has taken over
  std::optional<TransferPod> pod_;
};

}  // namespace sortie::kubernetes
