#pragma once

#include "engines/kubernetes/home.hpp"
#include "engines/stored.hpp"

namespace sortie::kubernetes {

struct SavedPlace : CheckpointPlace {
  void fields(this auto& self, const auto& field) {
    field("store", self.store);
    field("path", self.path);
  }
};

/// `Plan::engine`. It is also the run's handle, so that later commands need not read the plan, which holds the code.
struct SavedPlan {
  Kubectl kubectl;
  std::optional<ClusterMark> cluster;
  std::string resource;  ///< the job's resource type, as kubectl takes it
  std::string name;
  std::string run;     ///< empty for a job that Sortie did not start
  std::string uid;     ///< only for a job that Sortie did not start
  Strings companions;  ///< the resources of the run's other objects
  Strings own_secrets;
  int nodes = 0;
  bool gang = false;
  Seconds stop_grace{};
  std::optional<std::string> claim;
  std::string results;  ///< a folder on the claim, or an S3 URI; empty without storage
  std::optional<SavedPlace> checkpoint_place;
  std::optional<std::string> checkpoints;  ///< what older run folders have in its place
  std::string checkpoint_folder;           ///< as the script sees it
  std::optional<SavedPlace> output_place;  ///< with the runner, which keeps the working folder's files there
  /// Set where the pods have no storage in which to count their time, so that Sortie has to.
  std::optional<Seconds> max_run;
  bool keeps_nothing = false;  ///< there is no place for a model, and no runner to say what became of one
  bool may_use_root = false;
  bool opening_line = false;
  std::optional<std::string> transfer_image;
  std::string region;
  std::string profile;

  static SavedPlan of(const Value& plan) { return from_stored<SavedPlan>(plan["engine"]); }
  static SavedPlan of(const RunRef& run) { return from_stored<SavedPlan>(run.handle); }
  [[nodiscard]] bool is_adopted() const { return run.empty(); }
  /// How many pods the job needs before any of them can work.
  [[nodiscard]] int pods_at_once() const { return gang ? nodes : 1; }
  void fields(this auto& self, const auto& field) {
    self.kubectl.fields(field);
    field("cluster", self.cluster, unless_default);
    field("resource", self.resource);
    field("name", self.name);
    field("run", self.run, unless_default);
    field("uid", self.uid, unless_default);
    field("companions", self.companions, unless_default);
    field("own_secrets", self.own_secrets, unless_default);
    field("nodes", self.nodes);
    field("gang", self.gang);
    field("stop_grace", self.stop_grace);
    field("claim", self.claim, unless_default);
    field("results", self.results, unless_default);
    field("checkpoint_place", self.checkpoint_place, unless_default);
    field("checkpoints", self.checkpoints, unless_default);
    field("checkpoint_folder", self.checkpoint_folder, unless_default);
    field("output_place", self.output_place, unless_default);
    field("max_run", self.max_run, unless_default);
    field("keeps_nothing", self.keeps_nothing, unless_default);
    field("may_use_root", self.may_use_root, unless_default);
    field("opening_line", self.opening_line);
    field("transfer_image", self.transfer_image, unless_default);
    field("region", self.region, unless_default);
    field("profile", self.profile, unless_default);
  }
};

}  // namespace sortie::kubernetes
