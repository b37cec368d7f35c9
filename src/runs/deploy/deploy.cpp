#include "runs/deploy/deploy.hpp"

#include <fmt/format.h>

#include "aws/staging/upload.hpp"
#include "core/base/files.hpp"
#include "core/base/interrupt.hpp"
#include "core/bundle/archive.hpp"
#include "runs/deploy/plan.hpp"

namespace sortie::deploy {
namespace {

/// Names are unique, so a create request is safe to send again. "Already existing" may then mean that the first
/// request succeeded.
void create(aws::Session& session, const Resource& resource, const Value& request, Record& record) {
  throw_if_interrupted();
  session.progress().say(fmt::format("creating the {} {}", resource.noun, request[resource.name_field()].text()));
  record.note_sending(resource, request);
  try {
    // Wait for the reply even after Ctrl-C: it tells what must be undone.
    session.call(aws::Service::sagemaker, resource.operation("Create"), request, {.despite_interrupt = true});
  } catch (const aws::CallError& error) {
    if (!error.failure().maybe_carried_out) record.note_refused(resource);
    if (!record.owns(session, resource)) throw;
  }
  if (record.is_unsure_of(resource)) record.owns(session, resource);
  record.save();
}

void await_service(aws::Session& session, const std::string& endpoint) {
  session.progress().say("waiting for it to serve, which takes some minutes; Ctrl-C deletes it");
  const auto description = await_rest(session, endpoint);
  if (!description) throw outside_error("deploy.failed", fmt::format("the endpoint {} has been deleted", endpoint));
  const std::string& status = (*description)["EndpointStatus"].text();
  if (status == "InService") return;
  const std::string& reason = (*description)["FailureReason"].text();
  throw outside_error(
      "deploy.failed", fmt::format("the endpoint {} failed: {}", endpoint, reason.empty() ? status : trim(reason)),
      fmt::format(
          "if its container started, `aws logs tail /aws/sagemaker/Endpoints/{} --since 1d --region {}` has its "
          "log",
          endpoint, session.region()));
}

void build_up(sagemaker::Access& aws, const Plan& plan, bool wait, Record& record) {
  if (plan.archive) {
    upload_archive(aws.s3, plan, [&] {
      record.archive = plan.archive->text();
      record.save();
    });
  }
  if (const auto holder = describe(aws.session, endpoint_resource, plan.endpoint_name);
      holder && is_being_deleted(*holder)) {
    aws.session.progress().say("waiting for the deletion of an earlier endpoint named " + plan.endpoint_name);
    await_rest(aws.session, plan.endpoint_name);
  }
  for (const Resource& resource : resources)
    create(aws.session, resource, plan.requests[resource.operation("Create")], record);
  if (wait) await_service(aws.session, plan.endpoint_name);
}

/// The failure to report once the deployment has been undone, as far as it can be.
Error undone(const Error& cause, sagemaker::Access& aws, Record& record) {
  if (record.parts.size() == 0 && record.archive.is_null()) {
    record.forget();
    return cause;
  }
  // Clear a pending Ctrl-C whatever the failure was: cleaning up is what it asks for.
  acknowledge_interrupt();
  aws.session.progress().say("deleting what was created");
  try {
    take_down(aws, record);
    return cause;
  } catch (const Error& error) {
    Findings findings = cause.findings();
    findings.push_back(
        {.code = "deploy.left-over",
         .message = fmt::format("{} is not yet deleted, and may cost money: {}", record.endpoint_name, error.what()),
         .hint = fmt::format("run `sortie deploy {} --delete`", record.endpoint_name)});
    return {error.kind() == ErrorKind::interrupted ? error.kind() : cause.kind(), std::move(findings)};
  }
}

}  // namespace

void upload_archive(aws::S3& s3, const Plan& plan, const std::function<void()>& before_upload) {
  Progress& progress = s3.session().progress();
  const aws::S3Uri& archive = plan.archive.value();
  const TemporaryFolder scratch;
  const bundle::Manifest files = gather(s3, plan, scratch.path());
  if (plan.uses_own_bucket()) staging::ensure_default_bucket(s3, plan.account, plan.deployment.default_bucket_prefix);
  progress.say(fmt::format("repacking {} ({}) as {}", counted(files.files.size(), "file"), human_bytes(files.bytes),
                           archive.text()));
  if (before_upload) before_upload();
  const aws::PutOptions options{.kms_key = plan.deployment.model_kms_key.value_or(""),
                                .metadata = {{std::string(owner_metadata), plan.id}},
                                .only_if_absent = true};
  try {
    s3.upload(archive, [&](const aws::Sink& sink) { bundle::pack(files, sink, progress); }, options, files.bytes);
  } catch (const aws::CallError& error) {
    if (!error.failure().maybe_carried_out || !owns_archive(s3, {.id = plan.id, .archive = archive.text()})) throw;
  }
}

Value deploy(const Plan& plan, bool wait, sagemaker::Accesses& accesses) {
  sagemaker::Access& aws = access_for(plan.deployment, accesses);
  Record record{.id = plan.id,
                .run = plan.order.run,
                .endpoint_name = plan.endpoint_name,
                .account = plan.account,
                .place = Value::map({{"region", plan.deployment.region}, {"profile", plan.deployment.profile}})};
  try {
    build_up(aws, plan, wait, record);
  } catch (const Error& error) {
    throw undone(error, aws, record);
  }
  Value answer = report(plan);
  answer.set("status", wait ? "InService" : "Creating");
  return answer;
}

}  // namespace sortie::deploy
