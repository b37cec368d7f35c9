#include "prepare/draft.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/config/path.hpp"
#include "job/instance_names.hpp"
#include "job/keys.hpp"
#include "job/metrics/definitions.hpp"
#include "job/placeholders.hpp"
#include "job/rules/finish_findings.hpp"
#include "job/rules/job_rules.hpp"
#include "job/secret.hpp"
#include "job/secret_sources.hpp"
#include "prepare/image/builder.hpp"
#include "prepare/image/context.hpp"
#include "runs/record/store.hpp"

namespace sortie::prepare {
namespace {

Named<std::string> placeholder_values(const std::string& job_name, const node::Folders& folders) {
  Named<std::string> values{{"job_name", job_name}};
  values.append_range(node::path_values(folders));
  return values;
}

Value bundle_value(const node::Code& code) {
  const bundle::Manifest& manifest = code.manifest;
  Value files = Value::list();
  for (const auto& file : manifest.files) files.push(file.path);
  Value value = Value::map({{"files", files}, {"bytes", manifest.bytes}, {"digest", manifest.digest}});
  if (const auto& from = code.repository) {
    const auto or_null = [](const std::string& text) { return text.empty() ? Value() : Value(text); };
    value.set("repository", Value::map({{"address", from->address},
                                        {"ref", or_null(from->ref)},
                                        {"commit", or_null(from->commit)},
                                        {"fetched", from->fetched}}));
  }
  return value;
}

void check_secret_sizes(const Job& job, const Plan& plan, const Named<std::string>& values, Findings& findings) {
  const auto& most = plan.most_secret_bytes;
  if (!most) return;
  for (const auto& [name, value] : values) {
    const auto secret = std::ranges::find(job.secrets, name, [](const auto& each) { return each.first; });
    if (value.empty() ? secret->second.optional : std::cmp_less_equal(value.size(), *most)) continue;
    findings.push_back({.code = "secret.bad-size",
                        .key = config::child_key("secrets", name),
                        .message = fmt::format("the value has {} bytes, and a secret on {} holds 1 to {}", value.size(),
                                               job.backend, *most),
                        .hint = value.empty() ? "give it a value, or mark the secret `optional: true`"
                                              : "keep it in Secrets Manager, and write {secrets_manager: NAME}"});
  }
}

void plan_continuation(const EarlierRun& earlier, Plan& plan, Findings& findings) {
  const CheckpointPlace& from = earlier.checkpoints;
  if (!plan.checkpoints || plan.checkpoints->store != from.store) {
    findings.push_back({.code = "rerun.no-checkpoints",
                        .message = fmt::format("the checkpoints of {} are at {} ({}), out of this job's reach",
                                               earlier.id, from.path, from.store),
                        .hint = "copy them over, leave --continue out, and name their new place with an override"});
  }
  plan.summary.emplace_back("continues", (plan.checkpoints == from ? "in " : "from a copy of ") + from.path);
}

}  // namespace

Value load_document(const job::Origin& origin, Engines& engines, Findings& findings, job::References* references) {
  const Strings names = engine_names();
  Value document = job::load_layers(origin, names, findings, references);
  job::settle_instance_names(document, findings);
  for (std::string adapted_by; lower(document["backend"].text()) != adapted_by || adapted_by.empty();) {
    adapted_by = lower(document["backend"].text());
    if (!std::ranges::contains(names, adapted_by)) {
      job::decode(document, job_shape(), findings);
      throw Error(ErrorKind::input, rules::finish_findings(std::move(findings), document, {}));
    }
    engines.info(adapted_by).adapt(document, findings);
  }
  const std::string stored_for = origin.stands_alone ? lower(origin.file["backend"].text()) : "";
  engines.info(lower(document["backend"].text())).add_defaults(document, stored_for, findings);
  return document;
}

Draft::Draft(const Request& request, Engines& engines)
    : engines_(&engines),
      allow_(request.allow),
      job_file_(request.origin.path.empty() ? "" : fs::absolute(request.origin.path)),
      group_(request.identity ? request.identity->group : ""),
      continues_(request.continues),
      references_(request.references),
      project_(
          runs::project_folders(request.origin.stands_alone ? request.project : job::project_folders(request.origin))),
      known_secrets_(request.known_secrets),
      secret_files_(request.secret_files),
      sharers_of_cap_(request.sharers_of_cap) {
  findings_of_loading_ = request.findings;
  document_ = load_document(request.origin, engines, findings_of_loading_, &references_);
  expansion_.load(document_, request.code, engines, findings_of_loading_);
  Job unnamed = first_look(expansion_.plain_document());
  engine_ = &engines.get(unnamed.backend);
  allow_.append_range(unnamed.allow);

  image_ = ImageStep(Engines::info(unnamed.backend).image_use(unnamed));
  facts_.abilities = Engines::info(unnamed.backend).abilities;
  facts_.now = now();
  facts_.run_id = request.identity ? request.identity->id : runs::new_id();
  facts_.run_folder = runs::folder_for(facts_.run_id);
  facts_.account = request.account;
  if (continues_) facts_.earlier_checkpoints = continues_->checkpoints;
  facts_.may_lack_earlier_checkpoints = !group_.empty();
  // A name may be made from the image's.
  if (Value document = expansion_.plain_document(); image_.name_image(document, unnamed, facts_))
    unnamed = first_look(document);
  facts_.job_name = unnamed.job_name ? job::readable(*unnamed.job_name).text()
                                     : Engines::info(unnamed.backend).generate_name(unnamed, facts_);
  if (request.identity) facts_.job_name = request.identity->name;
  check_and_plan(Reach::offline);
}

void Draft::check_and_plan(Reach reach) {
  Value document = expansion_.plain_document();
  job::fill_placeholders(document, {{"job_name", facts_.job_name}});
  const Job as_written = first_look(document);
  Job named = image_.name_image(document, as_written, facts_) ? first_look(document) : as_written;

  Findings findings = findings_of_loading_;
  auto secret_files = job::secret_files(named.document);
  secret_files.append_range(secret_files_);
  facts_.code = expansion_.find_code(named, reach, findings);
  facts_.code.manifest = job::without_secret_files(facts_.code.manifest, secret_files, findings);
  if (expansion_.has_recipe()) {
    // The saved recipe names the job's folders, and is among what the back end then discovers.
    Facts probe = facts_;
    probe.code = {};
    Findings reported_below;
    engine_->gather(named, reach, probe, reported_below);
    facts_.account = probe.account;
    expansion_.deliver(document, placeholder_values(facts_.job_name, probe.folders), reach, facts_, findings);
    named = first_look(document);
    facts_.uploads.clear();
    facts_.engine = {};
  }
  engine_->gather(named, reach, facts_, findings);
  // The account may be known by now.
  image_.name_image(document, as_written, facts_);
  job::settle_placeholders(document, placeholder_values(facts_.job_name, facts_.folders), findings);

  cost_ = cap_cost(document, named, Engines::info(named.backend).billing(named), sharers_of_cap_, engines_->prices(),
                   findings);

  job_ = job::decode(std::move(document), job_shape(), findings);
  expansion_.complete(job_, facts_, findings);
  job::report_foreign_keys(job_, job_shape(), findings);
  rules::check_job(job_, facts_, findings);
  metrics::check_definitions(job_.document, findings);
  plan_ = engine_->plan(job_, facts_, findings);
  image_.check(job_, plan_, findings);
  if (const auto* order = image_.pending(); order != nullptr && order->mode != image::Mode::reuse)
    image::check_context(order->engine, order->build, secret_files, findings);
  for (const auto& [name, manifest] : facts_.uploads) job::check_upload(name, manifest, secret_files, findings);
  if (continues_) plan_continuation(*continues_, plan_, findings);
  if (cost_) plan_.summary.emplace_back("cost", describe(*cost_));
  findings_.clear();
  add_findings(std::move(findings));
}

void Draft::add_findings(Findings more) {
  findings_.append_range(std::move(more));
  expansion_.tidy(findings_);
  findings_ = rules::finish_findings(std::move(findings_), job_.document, allow_);
  expansion_.tidy(findings_);
}

void Draft::reach_engine() { check_and_plan(Reach::submit); }

void Draft::verify() {
  Findings findings;
  engine_->verify(job_, facts_, plan_, findings);
  // No engine knows an image that is yet to be built.
  if (image_.pending()) std::erase_if(findings, [](const Finding& finding) { return finding.key == "image_uri"; });
  add_findings(std::move(findings));
}

void Draft::check_online() {
  if (has_errors(findings_)) return;
  read_secrets();
  reach_engine();
  if (const auto* order = image_.pending()) {
    Findings findings;
    if (auto uri = image::Builder(*order, engines_->progress()).find(image::Pulling::never, findings))
      settle_image(*uri);
    add_findings(std::move(findings));
  }
  verify();
}

void Draft::make_image() {
  if (!image_.pending()) return;
  std::string& uri = engines_->images()[image::identity_of(*image_.pending())];
  if (!uri.empty()) return settle_image(uri);
  image::Builder maker(*image_.pending(), engines_->progress());
  Findings findings;
  if (auto found = maker.find(image::Pulling::if_need_be, findings)) return settle_image(uri = *found);
  // Not a finding of the draft's, since `allow` could not make up for it.
  if (has_errors(findings))
    throw Error(ErrorKind::input, rules::finish_findings(std::move(findings), job_.document, {}));
  verify();
  if (!has_errors(findings_)) settle_image(uri = maker.build(facts_.run_id));
}

void Draft::settle_image(std::string uri) {
  image_.settle(std::move(uri));
  check_and_plan(Reach::submit);
}

Named<std::string> Draft::read_secrets() {
  Findings findings;
  Job job = job_;
  for (auto& [name, secret] : job.secrets) {
    const auto known = std::ranges::find(known_secrets_, name, [](const auto& each) { return each.first; });
    if (known != known_secrets_.end() && !secret.env && !secret.file) secret.value = known->second;
  }
  auto values = job::read_secrets(job, findings);
  check_secret_sizes(job, plan_, values, findings);
  findings_of_loading_.append_range(findings);
  add_findings(std::move(findings));
  return values;
}

std::optional<std::string> Draft::imposed_limit() const {
  const auto limit = Engines::info(job_.backend).billing(job_).default_max_run;
  if (job_.max_run || !limit) return std::nullopt;
  return fmt::format("{} needs a time limit, so the job is stopped after {}; max_run sets another", job_.backend,
                     human(*limit));
}

Value Draft::to_value() const {
  Value value = Value::map(
      {{"schema", 1}, {"backend", job_.backend}, {"name", plan_.name}, {"job", job::readable(job_.document)}});
  for (const auto& entry : plan_.sent.entries()) value.set(entry);
  for (const auto& entry : plan_.fields.entries()) value.set(entry);
  value.set("node", node::to_value(plan_.node));
  value.set("bundle", bundle_value(facts_.code));
  expansion_.add_to_plan(value);
  if (cost_) {
    value.slot("estimate").set("cost_per_hour", cost_->per_hour);
    value.slot("estimate").set("max_cost", cost_->worst);
  }
  return value;
}

Value Draft::repeatable_job() const {
  Value document = document_;
  image_.pin(document);
  // It may have come from the environment.
  if (document["region"].is_null()) document.set_if_given("region", plan_.engine["region"]);
  document = job::unresolved(std::move(document));
  expansion_.pin(document);
  return document;
}

}  // namespace sortie::prepare
