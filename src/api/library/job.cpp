#include "core/config/json.hpp"
#include "core/config/read.hpp"
#include "api/group_plans.hpp"
#include "runs/scheduler.hpp"
#include "api/finding_value.hpp"
#include "runs/submit.hpp"
#include "api/library/translation.hpp"

namespace sortie::v1 {

struct Job::Content {
  launch::Request request;
  Options options;
};

namespace {

Job job_from(job::Origin origin, const Options& options) {
  // The working folder may be another by the time that the job is used.
  if (!origin.path.empty()) origin.path = fs::absolute(origin.path);
  if (!options.on.empty()) origin.on = options.on;
  origin.overrides = options.overrides;
  return Job(
      std::make_shared<Job::Content>(launch::Request{.origin = std::move(origin), .allow = options.allow}, options));
}

struct Verdict {
  Value plan;
  Findings findings;
};

Verdict verdict_on(const Job& job, Reach reach, launch::Backends& backends, ProgressRelay& progress) {
  launch::Outline outline = launch::outline_of(job.content().request);
  if (reach == Reach::online) backends.prices().allow(launch::Prices::Asking::always);
  if (outline.is_plain()) {
    launch::Draft draft(outline.member(0).choices.front(), backends);
    progress.hide_secrets_of(draft.job().document);
    if (reach == Reach::online) draft.check_online();
    return {draft.to_value(), progress.masked(draft.findings())};
  }
  launch::CampaignPlans plans(outline);
  const launch::CampaignDraft campaign(std::move(outline), backends,
                                       [&](std::size_t index, std::size_t choice, launch::Draft& draft) {
                                         progress.hide_secrets_of(draft.job().document);
                                         if (reach == Reach::online) draft.check_online();
                                         plans.add(index, choice, draft);
                                       });
  return {std::move(plans).to_value(), progress.masked(campaign.findings())};
}

void refuse_errors(const Findings& findings) {
  if (has_errors(findings)) throw sortie::Error(ErrorKind::input, findings);
}

void admit(const Findings& findings, Progress& progress) {
  refuse_errors(findings);
  for (const auto& finding : translate(findings)) progress.say(to_string(finding));
}

sortie::Run submit_one(const launch::Request& request, launch::Backends& backends, ProgressRelay& progress) {
  launch::Draft draft(request, backends);
  progress.hide_secrets_of(draft.job().document);
  const auto secrets = launch::make_ready(draft);
  admit(draft.findings(), progress);
  return launch::submit(draft, secrets, progress);
}

sortie::Run submit_campaign(launch::Outline outline, launch::Backends& backends, ProgressRelay& progress) {
  launch::CampaignDraft campaign(std::move(outline), backends, [&](std::size_t, std::size_t, launch::Draft& draft) {
    progress.hide_secrets_of(draft.job().document);
    draft.read_secrets();
  });
  admit(campaign.findings(), progress);
  const NewRun made = campaign.record();
  launch::drive(made.run, made.launcher, campaign.secrets(), backends);
  return made.run;
}

}  // namespace

Job load(const std::filesystem::path& file, const Options& options) {
  return perform(options, [&](launch::Backends&) { return job_from(job::read_origin(file), options); });
}

Job load_text(std::string text, const Options& options) {
  return perform(options, [&](launch::Backends&) {
    return job_from({.file = config::parse({"<text>", std::move(text), fs::current_path()})}, options);
  });
}

std::vector<Finding> check(const Job& job, Reach reach) {
  ProgressRelay progress(job.content().options);
  return perform(progress, [&](launch::Backends& backends) {
    try {
      return translate(verdict_on(job, reach, backends, progress).findings);
    } catch (const sortie::Error& error) {
      if (error.kind() != ErrorKind::input) throw;
      return translate(progress.masked(error.findings()));
    }
  });
}

Plan plan(const Job& job) {
  ProgressRelay progress(job.content().options);
  return perform(progress, [&](launch::Backends& backends) {
    Verdict verdict = verdict_on(job, Reach::offline, backends, progress);
    refuse_errors(verdict.findings);
    verdict.plan.set("findings", findings_value(verdict.findings));
    return Plan{translate(verdict.findings), config::to_json(verdict.plan, config::JsonStyle::pretty)};
  });
}

Run submit(const Job& job) {
  ProgressRelay progress(job.content().options);
  return perform(progress, [&](launch::Backends& backends) {
    launch::Outline outline = launch::outline_of(job.content().request);
    backends.prices().allow(launch::Prices::Asking::for_a_cap);
    sortie::Run run = outline.is_plain() ? submit_one(outline.member(0).choices.front(), backends, progress)
                                         : submit_campaign(std::move(outline), backends, progress);
    return Run(std::make_shared<Run::Content>(std::move(run), job.content().options));
  });
}

}  // namespace sortie::v1
