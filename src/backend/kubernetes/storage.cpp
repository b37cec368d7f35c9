#include "backend/kubernetes/storage.hpp"

#include "backend/kubernetes/claim.hpp"
#include "backend/kubernetes/layout.hpp"
#include "staging/code.hpp"
#include "staging/inputs.hpp"
#include "staging/results.hpp"

namespace sortie::kubernetes {
namespace {

aws::SessionOptions session_options(const Value& engine) { return {engine["region"].text(), engine["profile"].text()}; }

}  // namespace

void upload(const Job& job, const Facts& facts, const Plan& plan, Progress& progress) {
  const Layout layout{job, facts};
  const bool has_code =
      !facts.code.archive_uri && (layout.code_route() == CodeRoute::claim || layout.code_route() == CodeRoute::s3);
  if (!has_code && facts.uploads.empty()) return;
  if (layout.on_claim()) {
    const Claim claim(plan.engine, plan.sent["objects"].items().back(), progress);
    if (has_code) claim.put(facts.code.manifest, layout.code_place(), std::string(contract::bundle_name));
    for (const auto& [name, manifest] : facts.uploads) claim.put(manifest, layout.input_place(manifest));
    return;
  }
  aws::Session session(session_options(plan.engine), progress);
  aws::S3 s3(session);
  if (has_code)
    staging::put_bundle(s3, facts.code.manifest, aws::S3Uri::of(layout.code_place()) / contract::bundle_name);
  for (const auto& [name, manifest] : facts.uploads)
    staging::put_input(s3, manifest, aws::S3Uri::of(layout.settings.storage->path));
}

void fetch_results(const SubmittedRun& job, const fs::path& into, Progress& progress) {
  const std::string& place = job.handle["results"].text();
  if (place.empty()) {
    throw input_error("run.no-results", "Sortie knows of no place where this job kept results",
                      "before the next run, set kubernetes.storage to an S3 prefix, or to {claim: NAME}");
  }
  if (job.handle.contains("claim")) {
    Claim(job.handle, job.run.plan()["objects"].items().back(), progress).get_results(place, into);
    return;
  }
  aws::Session session(session_options(job.handle), progress);
  aws::S3 s3(session);
  for (const char* part : {"model", "output"}) staging::fetch_prefix(s3, aws::S3Uri::of(place) / part, into / part);
}

}  // namespace sortie::kubernetes
