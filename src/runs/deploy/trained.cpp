#include <fmt/format.h>

#include <array>

#include "core/config/json.hpp"
#include "engines/sagemaker/training_job.hpp"
#include "job/secret_sources.hpp"
#include "runs/control.hpp"
#include "runs/deploy/deploy.hpp"
#include "runs/observe.hpp"
#include "runs/record/store.hpp"
#include "runs/stored_job.hpp"

namespace sortie::deploy {
namespace {

// The job keys that mean the same to a deployment.
constexpr std::array inherited_keys{"role",
                                    "region",
                                    "profile",
                                    "default_bucket",
                                    "default_bucket_prefix",
                                    "code_location",
                                    "subnets",
                                    "security_group_ids",
                                    "tags",
                                    "container_log_level",
                                    "image_uri",
                                    "framework",
                                    "framework_version",
                                    "py_version",
                                    "transformers_version",
                                    "pytorch_version",
                                    "tensorflow_version"};

Status require_model(const Run& run, Engines& engines) {
  if (runs::is_sweep(run))
    throw input_error("deploy.no-model", fmt::format("{} is a sweep, with a model for each job", run.id),
                      fmt::format("`sortie status {}` lists its jobs: deploy one", run.id));
  Status status = runs::observe(run, engines);
  if (status.state == State::stopped) engines.progress().say("the run was stopped, so its model may be unfinished");
  if (status.state == State::succeeded || status.state == State::stopped) return status;
  throw input_error("deploy.no-model",
                    fmt::format("the run {} has no model to serve: its state is {}", run.id, name_of(status.state)),
                    fmt::format(fmt::runtime(has_ended(status.state) ? "`sortie logs {}` has its log"
                                                                     : "`sortie wait {}` waits for its end"),
                                run.id));
}

/// The job that did the work: for one with fallbacks, its last attempt.
Run last_attempt(const Run& run, const Status& status) {
  Run attempt = run;
  for (const Value& member : status.members.items()) {
    if (member["state"].text() == name_of(status.state)) attempt = runs::find(member["id"].text());
  }
  return attempt;
}

Value training_job_of(const Run& run, const Status& status, aws::Session& session) {
  const std::string name = run.backend == "batch" ? status.details["training_job"].text() : run.name;
  if (auto description = name.empty() ? std::nullopt : sagemaker::describe_training_job(session, name))
    return std::move(*description);
  throw input_error("deploy.no-model", fmt::format("SageMaker has no training job of the run {}", run.id),
                    fmt::format("`sortie status {}` says how it ended", run.id));
}

/// The archive that the toolkit was given, or else the copy that the run keeps.
void inherit_code(const Run& run, const Value& description, Value& keys) {
  const auto sent = [&](const char* name) {
    const Value& text = description["HyperParameters"][name];
    return config::parse_json(text.text()).value_or(text);
  };
  Value source = sent("sagemaker_submit_directory");
  Value script = sent("sagemaker_program");
  if (const Value stored = run.job(); !source.text().starts_with("s3://") && stored["job"].is_map()) {
    const fs::path archive = runs::stored_archive(stored, run.folder);
    source = archive.empty() ? stored["code"]["archive_uri"] : Value(archive.string());
    script = stored["code"]["entry_point"];
  }
  if (source.is_null() || !(source.text().starts_with("s3://") || source.text().ends_with(".tar.gz"))) return;
  keys.set("source_dir", source);
  // Hugging Face's server has handlers of its own, which a training script would only get in the way of.
  if (keys["framework"].text() != "huggingface") keys.set_if_given("entry_point", script);
}

}  // namespace

Order order_for(const Run& whole, const Value& job_changes, Engines& engines, sagemaker::Accesses& accesses) {
  const Run run = whole.is_group ? last_attempt(whole, require_model(whole, engines)) : whole;
  const Status status = require_model(run, engines);
  const Value plan = run.plan();
  Value job = plan["job"];
  Value description;
  Order order{.keys = Value::map(), .run = whole.id};
  if (Engines::info(run.backend).abilities.training_jobs) {
    aws::Session& session = accesses.at(plan["engine"]).session;
    description = training_job_of(run, status, session);
    if (!job.is_map()) job = sagemaker::keys_of_training_job(session, description, "", "");
    for (const char* key : {"region", "profile"}) job.set_if_given(key, plan["engine"][key]);
    order.keys.set("model_data", sagemaker::model_data_of(description));
  } else {
    order.fetch_model = [run, &engines](const fs::path& into) { runs::borrow_results(run, into, engines); };
  }
  if (const Value stored = run.job(); stored["job"].is_map())
    order.secret_files = job::secret_files(runs::stored_document(stored));
  for (const auto& entry : job_changes.entries()) job.set(entry);

  const bool serves_itself = job["framework"].text() == "none";
  if (!serves_itself) sagemaker::name_versions_of_image(job);
  for (const char* key : inherited_keys) order.keys.set_if_given(key, job[key]);
  order.keys.set_if_given("model_kms_key", job["output_kms_key"]);
  order.keys.set_if_given("base_name", job["base_job_name"]);
  if (serves_itself) {
    order.keys.set_if_given("enable_network_isolation", job["enable_network_isolation"]);
  } else {
    inherit_code(run, description, order.keys);
  }
  // An image that ran its own program, and no script of the user's, keeps the job's variables.
  if (order.keys["framework"].is_null() && order.keys.contains("image_uri") && !order.keys.contains("entry_point"))
    order.keys.set("framework", "none");
  return order;
}

}  // namespace sortie::deploy
