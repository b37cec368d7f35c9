#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/base/progress.hpp"
#include "engines/kubernetes/saved_plan.hpp"

namespace sortie::kubernetes {

/// A running container, in which Sortie runs scripts of its own. Users' text goes in as their arguments.
struct Shell {
  Kubectl kubectl;
  std::string pod;
  std::string container;

  [[nodiscard]] ToolResult attempt(const std::string& script, const Strings& arguments, ToolOptions options = {}) const;
  /// Copies those of `parts` that `folder` has. A job may still be changing them. Nothing is written outside `into`.
  [[nodiscard]] ToolResult download(const std::string& folder, const Strings& parts, const fs::path& into,
                                    Progress& progress) const;
};

struct TransferOptions {
  bool as_root = false;
  std::optional<std::int64_t> fs_group;
  bool waits_for_quota = true;
};

/// A pod that has a run's storage claim as its working folder, and lives as long as this object.
class TransferPod {
 public:
  /// `node` is the template of the job's pods, whose image, account, rights and tolerations this one takes.
  TransferPod(const SavedPlan& saved, const Value& node, const TransferOptions& options, Progress& progress);
  TransferPod(const TransferPod&) = delete;
  TransferPod& operator=(const TransferPod&) = delete;
  ~TransferPod();

  [[nodiscard]] const Shell& shell() const { return shell_; }

 private:
  void create(Value pod, const Value& node, bool waits_for_quota) const;
  void wait_until_running() const;
  void remove() const noexcept;

  Shell shell_;
  Progress& progress_;
};

}  // namespace sortie::kubernetes
