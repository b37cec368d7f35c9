#include "api/finding_value.hpp"
#include "api/group_plans.hpp"
#include "api/library/translation.hpp"
#include "core/config/json.hpp"
#include "core/config/read.hpp"
#include "runs/scheduler.hpp"
#include "runs/submit.hpp"

namespace sortie::v1 {

struct Job::Content {
  prepare::Request request;
  Options options;
};

namespace {

Job job_from(job::Origin origin, const Options& options) {
  // The working folder may be another by the time that the job is used.
  if (!origin.path.empty()) origin.path = fs::absolute(origin.path);
  if (!options.on.empty()) origin.on = options.on;
  origin.overrides = options.overrides;
  return Job(
      std::make_shared<Job::Content>(prepare::Request{.origin = std::move(origin), .allow = options.allow}, options));
}

struct Verdict {
  Value plan;
  Findings findings;
};

Verdict verdict_on(const Job& job, Reach reach, Engines& engines, ProgressRelay& progress) {
  runs::JobSet job_set = runs::job_set_of(job.content().request);
  if (reach == Reach::online) engines.prices().allow(aws::Prices::Asking::always);
  if (job_set.is_plain()) {
    prepare::Draft draft(job_set.member(0).choices.front(), engines);
    progress.hide_secrets_of(draft.job().document);
    if (reach == Reach::online) draft.check_online();
    return {draft.to_value(), progress.masked(draft.findings())};
  }
  api::GroupPlans plans(job_set);
  const runs::GroupDraft group(std::move(job_set), engines,
                               [&](std::size_t index, std::size_t choice, prepare::Draft& draft) {
                                 progress.hide_secrets_of(draft.job().document);
                                 if (reach == Reach::online) draft.check_online();
                                 plans.add(index, choice, draft);
                               });
  return {std::move(plans).to_value(), progress.masked(group.findings())};
}

void refuse_errors(const Findings& findings) {
  if (has_errors(findings)) throw sortie::Error(ErrorKind::input, findings);
}

void admit(const Findings& findings, Progress& progress) {
  refuse_errors(findings);
  for (const auto& finding : translate(findings)) progress.say(to_string(finding));
}

sortie::Run submit_one(const prepare::Request& request, Engines& engines, ProgressRelay& progress) {
  prepare::Draft draft(request, engines);
  progress.hide_secrets_of(draft.job().document);
  const auto secrets = runs::make_ready(draft);
  admit(draft.findings(), progress);
  return runs::submit(draft, secrets, progress);
}

sortie::Run submit_group(runs::JobSet job_set, Engines& engines, ProgressRelay& progress) {
  runs::GroupDraft group(std::move(job_set), engines, [&](std::size_t, std::size_t, prepare::Draft& draft) {
    progress.hide_secrets_of(draft.job().document);
    draft.read_secrets();
  });
  admit(group.findings(), progress);
  const NewRun made = group.record();
  runs::drive(made.run, made.launcher, group.secrets(), engines);
  return made.run;
}

}  // namespace

Job load(const std::filesystem::path& file, const Options& options) {
  return perform(options, [&](Engines&) { return job_from(job::read_origin(file), options); });
}

Job load_text(std::string text, const Options& options) {
  return perform(options, [&](Engines&) {
    return job_from({.file = config::parse({"<text>", std::move(text), fs::current_path()})}, options);
  });
}

std::vector<Finding> check(const Job& job, Reach reach) {
  ProgressRelay progress(job.content().options);
  return perform(progress, [&](Engines& engines) {
    try {
      return translate(verdict_on(job, reach, engines, progress).findings);
    } catch (const sortie::Error& error) {
      if (error.kind() != ErrorKind::input) throw;
      return translate(progress.masked(error.findings()));
    }
  });
}

Plan plan(const Job& job) {
  ProgressRelay progress(job.content().options);
  return perform(progress, [&](Engines& engines) {
    Verdict verdict = verdict_on(job, Reach::offline, engines, progress);
    refuse_errors(verdict.findings);
    verdict.plan.set("findings", findings_value(verdict.findings));
    return Plan{translate(verdict.findings), config::to_json(verdict.plan, config::JsonStyle::pretty)};
  });
}

Run submit(const Job& job) {
  ProgressRelay progress(job.content().options);
  return perform(progress, [&](Engines& engines) {
    runs::JobSet job_set = runs::job_set_of(job.content().request);
    engines.prices().allow(aws::Prices::Asking::for_a_cap);
    sortie::Run run = job_set.is_plain() ? submit_one(job_set.member(0).choices.front(), engines, progress)
                                         : submit_group(std::move(job_set), engines, progress);
    return Run(std::make_shared<Run::Content>(std::move(run), job.content().options));
  });
}

}  // namespace sortie::v1
