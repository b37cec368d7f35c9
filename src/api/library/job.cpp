#include "api/jobs.hpp"
#include "api/library/translation.hpp"
#include "core/config/json.hpp"
#include "core/config/read.hpp"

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

runs::JobSet jobs_of(const Job& job) { return runs::job_set_of(job.content().request); }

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
      return translate(progress.masked(
          api::check(jobs_of(job), {.online = reach == Reach::online}, progress.mask(), engines).findings));
    } catch (const sortie::Error& error) {
      if (error.kind() != ErrorKind::input) throw;
      return translate(progress.masked(error.findings()));
    }
  });
}

Plan plan(const Job& job) {
  ProgressRelay progress(job.content().options);
  return perform(progress, [&](Engines& engines) {
    const api::Outcome outcome = api::plan(jobs_of(job), progress.mask(), engines);
    if (has_errors(outcome.findings)) throw sortie::Error(ErrorKind::input, outcome.findings);
    const Findings findings = progress.masked(outcome.findings);
    return Plan{translate(findings),
                config::to_json(api::with_findings(outcome.plan, findings), config::JsonStyle::pretty)};
  });
}

Run submit(const Job& job) {
  ProgressRelay progress(job.content().options);
  return perform(progress, [&](Engines& engines) {
    const auto say_findings = [&](const Findings& findings) {
      for (const auto& finding : translate(findings)) progress.say(to_string(finding));
    };
    const auto started = api::run(jobs_of(job), {.on_accepted = say_findings}, progress.mask(), engines);
    if (!started) throw sortie::Error(ErrorKind::input, started.error().findings);
    return Run(std::make_shared<Run::Content>(started->run, job.content().options));
  });
}

}  // namespace sortie::v1
