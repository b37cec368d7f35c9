#include <fmt/format.h>

#include "aws/staging/upload.hpp"
#include "engines/kubernetes/internal.hpp"

namespace sortie::kubernetes {
namespace {

constexpr const char* machines_store = "the cluster's machines";

std::string plain_folder(const std::string& path) {
  std::string plain = fs::path("/" + path + "/").lexically_normal();
  if (plain.size() > 1) plain.pop_back();
  return plain;
}

/// The store's name ends in the claim's. An offline plan knows the namespace only if the job names it.
CheckpointPlace place_on_claim(const std::string& name_space, const std::string& claim, const std::string& path) {
  return {fmt::format("{} claim {}", name_space.empty() ? "the" : name_space + "'s", claim), plain_folder(path)};
}

Error cannot_copy(const CheckpointPlace& from, const std::string& why) {
  return input_error("rerun.checkpoints-in-the-way",
                     fmt::format("the checkpoints in {} on {} cannot be copied: {}", from.path, from.store, why),
                     "give the new job the same place for its checkpoints, or an empty one on the same claim");
}

}  // namespace

std::optional<CheckpointPlace> checkpoints_of(const Layout& layout) {
  const std::string name_space = layout.settings.name_space.value_or("");
  if (const auto place = layout.checkpoints_place()) {
    if (layout.on_s3()) return CheckpointPlace{"s3", *place + "/"};
    return place_on_claim(name_space, *layout.settings.storage->claim, *place);
  }
  const std::string folder = layout.facts.folders.checkpoints;
  const Volume* volume = layout.volume_at(folder);
  if (volume == nullptr) return std::nullopt;
  const std::string inside = volume->path.value_or("") + "/" + (folder + "/").substr(volume->mount.size());
  if (volume->claim) return place_on_claim(name_space, *volume->claim, inside);
  if (volume->host_path) return CheckpointPlace{machines_store, plain_folder(*volume->host_path + "/" + inside)};
  return std::nullopt;
}

std::optional<CheckpointPlace> recorded_checkpoints(const Value& plan) {
  const auto saved = SavedPlan::of(plan);
  if (saved.checkpoint_place) return *saved.checkpoint_place;
  // Older runs name a folder below the storage, in which their results lie at NAME/ID.
  const std::string& results = saved.results;
  const std::string own = saved.name + "/" + saved.run;
  if (!saved.checkpoints || !results.ends_with(own)) return std::nullopt;
  const std::string place = results.substr(0, results.size() - own.size()) + *saved.checkpoints;
  if (!saved.claim) return CheckpointPlace{"s3", place.ends_with('/') ? place : place + "/"};
  return place_on_claim(plan["objects"].items().back()["metadata"]["namespace"].text(), *saved.claim, place);
}

void take_over_checkpoints(const Facts& facts, const Plan& plan, Progress& progress) {
  const CheckpointPlace& earlier = *facts.earlier_checkpoints;
  if (!plan.checkpoints || plan.checkpoints->store != earlier.store)
    throw cannot_copy(earlier, "the new job keeps none there");
  const std::string& to = plan.checkpoints->path;
  auto saved = from_stored<SavedPlan>(plan.engine);
  if (earlier.store == "s3") {
    aws::Session session(session_options(saved), progress);
    aws::S3 s3(session);
    staging::copy_checkpoints(s3, aws::S3Uri::of(earlier.path), aws::S3Uri::of(to), facts.may_lack_earlier_checkpoints);
    return;
  }
  if (earlier.store == machines_store) {
    if (to != earlier.path) throw cannot_copy(earlier, "Sortie does not know which machines have them");
    return;
  }
  if (to != earlier.path && (earlier.path == "/" || to.starts_with(earlier.path + "/")))
    throw cannot_copy(earlier, to + " lies among them");
  saved.claim = earlier.store.substr(earlier.store.rfind(' ') + 1);
  const Claim claim(saved, plan.sent["objects"].items().back(), progress);
  if (!claim.holds_anything({earlier.path})) {
    throw input_error("rerun.no-checkpoints",
                      fmt::format("there are no checkpoints in {} on {}", earlier.path, earlier.store),
                      "leave --continue out to start from nothing");
  }
  if (to != earlier.path && !claim.copy(earlier.path, to)) throw cannot_copy(earlier, to + " holds others");
}

}  // namespace sortie::kubernetes
