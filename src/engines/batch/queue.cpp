#include <fmt/format.h>

#include <array>

#include "core/catalog/limits.hpp"
#include "core/config/json.hpp"
#include "engines/batch/internal.hpp"
#include "engines/sagemaker/estimator.hpp"
#include "engines/sagemaker/rules.hpp"
#include "job/types.hpp"

namespace sortie::batch {
namespace {

using namespace job;
using rules::Report;

ShapePtr retry_shape() {
  const auto rule = fields(
      {{.name = "action", .shape = one_of({"RETRY", "EXIT"}).shape, .meaning = "What follows.", .required = true},
       {"onStatusReason", text().shape, "The reason that it applies to, which may end in `*`."}});
  return fields({{.name = "attempts",
                  .shape = integer().shape,
                  .meaning = "The most attempts, the first included.",
                  .required = true},
                 {"evaluateOnExit", list_of(unread(rule)).shape,
                  "Which failures are tried again; the first rule that matches decides."}});
}

const Type<Queue>& queue_type() {
  static const auto type = either<Queue>({
      record<Queue>({
          key("name", &Queue::name, text(), "The job queue: its name or ARN.").required(),
          key("priority", &Queue::priority, integer(), "The job's priority within its share; higher runs first."),
          key("share", &Queue::share, text(), "The share identifier, which a fair-share queue requires."),
          key("quota_share", &Queue::quota_share, text(),
              "The quota share, which a queue with quota management requires."),
          key("timeout", &Queue::timeout, duration(1), "The longest that one attempt may run; by default `max_run`."),
          key("retry", &Queue::retry, unread(retry_shape()), "Batch's retry strategy; by default one attempt."),
          key("tags", &Queue::tags, sagemaker::tags_type(), "Tags to add to the job's own, which win."),
      }),
      converted<Queue>(text(), [](const std::string& name) { return Queue{.name = name}; }),
  });
  return type;
}

// The SDK's, from aws_batch/training_queue.py.
Value usual_retry() {
  const auto rule = [](const char* action, const char* reason) {
    return Value::map({{"action", action}, {"onStatusReason", reason}});
  };
  return Value::map({{"attempts", 1},
                     {"evaluateOnExit", Value::list({rule("RETRY",
                                                          "Received status from SageMaker:InternalServerError: We "
                                                          "encountered an internal error. Please try again."),
                                                     rule("EXIT", "*")})}});
}

void names_a_queue(const Job& job, const Queue&, const Value&, Report& report) {
  if (!job.document.contains("queue"))
    report.add({"queue", "the back end batch needs a job queue",
                "write `queue: {name: NAME}`, or use the back end sagemaker"});
}

void has_one_share(const Job&, const Queue& queue, const Value&, Report& report) {
  if (queue.share && queue.quota_share)
    report.add({"queue.quota_share", "a queue has fair shares or quota shares, never both",
                "keep one of share and quota_share"});
}

void amounts_fit(const Job&, const Queue& queue, const Value& request, Report& report) {
  const auto check = [&](const std::string& key, std::size_t amount, std::string_view unit, std::string_view limit) {
    sagemaker::check_limit(key, static_cast<std::int64_t>(amount), unit, limit, report);
  };
  if (const auto highest = catalog::limit("batch.priority").most; queue.priority > highest) {
    report.add({"queue.priority", fmt::format("{} is too high for Batch", queue.priority),
                fmt::format("use {} or less", highest)});
  }
  if (queue.retry.contains("attempts"))
    check("queue.retry.attempts", queue.retry["attempts"].integer(), "attempts", "batch.attempts.count");
  check("queue.retry.evaluateOnExit", queue.retry["evaluateOnExit"].size(), "rules", "batch.exit_rules.count");
  for (const Value& rule : queue.retry["evaluateOnExit"].items()) {
    check("queue.retry.evaluateOnExit", character_count(rule["onStatusReason"].text()), "characters",
          "batch.exit_rules.pattern_length");
  }
  if (!queue.tags.empty()) check("queue.tags", request["tags"].size(), "tags with the job's own", "batch.tags.count");
  sagemaker::check_tags("queue.tags", queue.tags, report);
}

void payload_fits(const Job&, const Queue&, const Value& request, Report& report) {
  const std::string& text = request["serviceRequestPayload"].text();
  const auto most = catalog::limit("batch.payload.bytes").most;
  if (std::cmp_less_equal(text.size(), most)) return;
  const Value payload = config::parse_json(text).value_or(Value());
  std::string largest = "queue";
  std::size_t most_bytes = 0;
  for (const auto& [key, field] : {std::pair("hyperparameters", "HyperParameters"),
                                   std::pair("environment", "Environment"), std::pair("inputs", "InputDataConfig")}) {
    if (const auto bytes = config::to_json(payload[field]).size(); bytes > most_bytes)
      std::tie(largest, most_bytes) = std::pair(key, bytes);
  }
  report.add({largest,
              fmt::format("the training request has {} bytes, {} of them here, and Batch takes {} (10 KiB)",
                          text.size(), most_bytes, most),
              "move large values into a file beside the code"});
}

void timeout_covers_run(const Job& job, const Queue& queue, const Value&, Report& report) {
  if (!queue.timeout || !job.max_run || *queue.timeout >= *job.max_run) return;
  report.add(
      {"queue.timeout",
       fmt::format("Batch ends an attempt after {}, before max_run ({})", human(*queue.timeout), human(*job.max_run)),
       "leave it out to allow all of max_run"});
}

using QueueRule = rules::Rule<Job, Queue, Value>;
constexpr std::array rules{
    QueueRule{"batch.no-queue", Severity::error, names_a_queue},
    QueueRule{"batch.two-shares", Severity::error, has_one_share},
    QueueRule{"batch.limit", Severity::error, amounts_fit},
    QueueRule{"batch.payload-too-large", Severity::error, payload_fits},
    QueueRule{"batch.short-timeout", Severity::warning, timeout_covers_run},
};

}  // namespace

std::vector<KeyGroup> keys() {
  return {{"AWS Batch",
           {{.name = "queue",
             .shape = queue_type().shape,
             .meaning = "The Batch queue that the training job waits in: its name, or a map.",
             .backends = {"batch"}}}}};
}

Queue queue_of(const Job& job) { return queue_type().read(job.document["queue"]); }

Value service_job_request(const Job& job, Value training_request, Findings& findings) {
  const Queue queue = queue_of(job);
  Value tags = Value::map_of(queue.tags);
  for (const Value& tag : training_request["Tags"].items()) tags.set(tag["Key"].text(), tag["Value"]);
  training_request.erase("Tags");

  Value request = Value::map({{"jobName", training_request["TrainingJobName"]},
                              {"jobQueue", queue.name},
                              {"serviceJobType", "SAGEMAKER_TRAINING"}});
  if (queue.priority > 0) request.set("schedulingPriority", queue.priority);
  request.set_if_given("shareIdentifier", queue.share);
  request.set_if_given("quotaShareName", queue.quota_share);
  request.set("retryStrategy", queue.retry.is_map() ? queue.retry : usual_retry());
  request.set("timeoutConfig",
              Value::map({{"attemptDurationSeconds", queue.timeout.value_or(sagemaker::max_run_of(job)).count()}}));
  if (tags.size() > 0) request.set("tags", tags);
  request.set("serviceRequestPayload", config::to_json(training_request));
  rules::apply_rules(rules, findings, job, queue, request);
  return request;
}

}  // namespace sortie::batch
