#include <fmt/format.h>

#include <algorithm>

#include "aws/staging/download.hpp"
#include "aws/staging/upload.hpp"
#include "core/base/environment.hpp"
#include "core/base/parallel.hpp"
#include "engines/kubernetes/internal.hpp"

namespace sortie::kubernetes {
namespace {

/// Guards against removing a folder that is not this run's, whatever the record says.
bool has_own_results(const SavedPlan& saved) { return saved.results.ends_with("/" + saved.run); }

std::string results_in_words(const SavedPlan& saved) {
  return saved.results + (saved.claim ? " on the claim " + *saved.claim : "");
}

bool is_out_of_reach(const aws::CallError& error) {
  return error.denied() || error.is("NoSuchBucket") || error.failure().kind == aws::Failure::Kind::no_credentials;
}

/// Whether `fsGroup` may have any effect on it. Few users may read a volume.
bool may_heed_groups(const Kubectl& kubectl, const std::string& volume) {
  const Value spec = kubectl.peek("persistentvolume/" + volume)["spec"];
  return !spec.contains("hostPath") && !spec.contains("nfs");
}

}  // namespace

aws::SessionOptions session_options(const SavedPlan& saved) { return {saved.region, saved.profile}; }

void prepare_claim(const Layout& layout, const Plan& plan, Progress& progress) {
  const Site& site = layout.gathered.site;
  if (site.claim_volume.empty()) return;
  auto saved = from_stored<SavedPlan>(plan.engine);
  const fs::path tried = cache_folder() / "claims" / site.claim_uid;
  if (layout.settings.kind != Kind::train_job &&
      (layout.may_use_root() || fs::exists(tried) || !may_heed_groups(saved.kubectl, site.claim_volume)))
    return;
  Strings places;
  for (const auto& [folder, place] : layout.folders_on_the_claim()) places.push_back(place);
  if (!layout.names_user()) saved.transfer_image.reset();
  try {
    Claim(saved, plan.sent["objects"].items().back(), progress, {.waits_for_quota = false}).make_folders(places);
    write_file(tried, "");
  } catch (const Error& error) {
    // The job may do without, and says so itself if it cannot.
    if (error.kind() != ErrorKind::outside) throw;
    progress.say(fmt::format("could not make the job's folders beforehand: {}", error.what()));
  }
}

void upload(const Layout& layout, const Plan& plan, Progress& progress) {
  const Facts& facts = layout.facts;
  const bool has_code =
      !facts.code.archive_uri && (layout.code_route() == CodeRoute::claim || layout.code_route() == CodeRoute::s3);
  if (!has_code && facts.uploads.empty()) return;
  const auto saved = from_stored<SavedPlan>(plan.engine);
  if (layout.on_claim()) {
    Claim claim(saved, plan.sent["objects"].items().back(), progress);
    if (has_code) claim.put(facts.code.manifest, layout.code_place(), std::string(node::bundle_name));
    for (const auto& [name, manifest] : facts.uploads) claim.put(manifest, layout.input_place(manifest));
    return;
  }
  aws::Session session(session_options(saved), progress);
  aws::S3 s3(session);
  if (has_code) staging::put_bundle(s3, facts.code.manifest, aws::S3Uri::of(layout.code_place()) / node::bundle_name);
  for (const auto& [name, manifest] : facts.uploads)
    staging::put_input(s3, manifest, aws::S3Uri::of(layout.settings.storage->path));
}

void fetch_results(const RunRef& run, const fs::path& into, Progress& progress) {
  const auto saved = SavedPlan::of(run);
  const std::string& place = saved.results;
  if (place.empty()) {
    throw input_error("run.no-results", "Sortie knows of no place where this job kept results",
                      "before the next run, set kubernetes.storage to an S3 prefix, or to {claim: NAME}");
  }
  if (saved.claim) {
    Claim(saved, run.plan()["objects"].items().back(), progress).get(place, {"model", "output"}, into);
    return;
  }
  aws::Session session(session_options(saved), progress);
  aws::S3 s3(session);
  for (const char* part : {"model", "output"}) staging::fetch_prefix(s3, aws::S3Uri::of(place) / part, into / part);
}

void Remover::remove_results(const Value& plan, bool checkpoints_too) {
  const auto saved = SavedPlan::of(plan);
  if (!has_own_results(saved)) return;
  Strings parts{"model", "output", "clock"};
  if (checkpoints_too) parts.emplace_back("checkpoints");
  if (saved.claim ? remove_from_claim(plan, parts) : remove_from_s3(saved, parts))
    progress_.say("kept the checkpoints in " + results_in_words(saved));
}

std::optional<std::string> Remover::results_at_stake(const Value& plan) {
  const auto saved = SavedPlan::of(plan);
  if (!has_own_results(saved)) return std::nullopt;
  const Strings places{saved.results + "/model/", saved.results + "/output/"};
  bool has_any = false;
  if (saved.claim) {
    Claim* claim = claim_of(plan);
    has_any = claim != nullptr && claim->holds_anything(places);
  } else {
    aws::Session session(session_options(saved), progress_);
    aws::S3 s3(session);
    try {
      has_any =
          std::ranges::any_of(places, [&](const auto& place) { return !s3.list(aws::S3Uri::of(place), 1).empty(); });
    } catch (const aws::CallError& error) {
      if (!is_out_of_reach(error)) throw;
    }
  }
  return has_any ? std::optional(results_in_words(saved)) : std::nullopt;
}

Claim* Remover::claim_of(const Value& plan) {
  const auto saved = SavedPlan::of(plan);
  const std::pair which(saved.kubectl, *saved.claim);
  if (!claims_.contains(which) &&
      which.first.attempt({"get", "persistentvolumeclaim", which.second}).err.contains("(NotFound)"))
    return nullptr;
  // One user's pod cannot look into another's folders.
  const Value& job = plan["objects"].items().back();
  return &claims_[which].try_emplace(Claim::identity(saved, job), saved, job, progress_).first->second;
}

bool Remover::remove_from_claim(const Value& plan, const Strings& parts) {
  Claim* claim = claim_of(plan);
  return claim != nullptr && claim->remove(SavedPlan::of(plan).results, parts);
}

bool Remover::remove_from_s3(const SavedPlan& saved, const Strings& parts) {
  constexpr std::size_t at_once = 16;
  aws::Session session(session_options(saved), progress_);
  aws::S3 s3(session);
  const auto folder = aws::S3Uri::of(saved.results + "/");
  try {
    auto objects = s3.list(folder);
    const auto kept = std::erase_if(objects, [&](const aws::Object& object) {
      return std::ranges::none_of(
          parts, [&](const std::string& part) { return object.key.starts_with(folder.key + part + "/"); });
    });
    parallel_for(objects.size(), [&](std::size_t index) { s3.remove({folder.bucket, objects[index].key}); }, at_once);
    return kept > 0;
  } catch (const aws::CallError& error) {
    // Only the pods may have the right to delete. Failing here would make the run impossible to clean.
    if (!is_out_of_reach(error)) throw;
    progress_.say("left what is in " + folder.text() + ": " + error.what());
    return false;
  }
}

}  // namespace sortie::kubernetes
