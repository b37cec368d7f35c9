#include "runs/deploy/invoke.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/encoding.hpp"
#include "core/catalog/limits.hpp"
#include "core/config/json.hpp"
#include "engines/sagemaker/rules.hpp"
#include "runs/deploy/record.hpp"
#include "runs/record/store.hpp"

namespace sortie::deploy {
namespace {

using Words = std::pair<std::string_view, std::string_view>;

constexpr auto types_by_extension = std::to_array<Words>({
    {".json", "application/json"},
    {".jsonl", "application/jsonlines"},
    {".csv", "text/csv"},
    {".txt", "text/plain"},
    {".npy", "application/x-npy"},
    {".jpg", "image/jpeg"},
    {".jpeg", "image/jpeg"},
    {".png", "image/png"},
});

// From botocore's model of InvokeEndpoint.
constexpr auto headers_by_parameter = std::to_array<Words>({
    {"Accept", "accept"},
    {"CustomAttributes", "x-amzn-sagemaker-custom-attributes"},
    {"TargetModel", "x-amzn-sagemaker-target-model"},
    {"TargetVariant", "x-amzn-sagemaker-target-variant"},
    {"TargetContainerHostname", "x-amzn-sagemaker-target-container-hostname"},
    {"InferenceId", "x-amzn-sagemaker-inference-id"},
    {"EnableExplanations", "x-amzn-sagemaker-enable-explanations"},
    {"InferenceComponentName", "x-amzn-sagemaker-inference-component"},
    {"SessionId", "x-amzn-sagemaker-session-id"},
});

bool is_text_type(const std::string& type) { return type.starts_with("text/") || type.starts_with("application/json"); }

aws::Headers headers_of(const Payload& request, const Value& options) {
  aws::Headers headers{{"content-type", request.content_type}};
  for (const auto& entry : options.entries()) {
    const auto* found = std::ranges::find(headers_by_parameter, entry.key, &Words::first);
    if (found == headers_by_parameter.end())
      throw input_error("invoke.bad-parameter", "InvokeEndpoint has no parameter " + entry.key);
    if (!entry.value.is_null()) headers.emplace_back(found->second, entry.value.text());
  }
  return headers;
}

}  // namespace

Payload payload_of(std::string content, const std::filesystem::path& file, const std::string& content_type) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  const std::size_t mark = content.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
  std::string type = content_type;
  if (type.empty()) {
    const auto* known = std::ranges::find(types_by_extension, lower(file.extension().string()), &Words::first);
    type = known != types_by_extension.end()                            ? known->second
           : config::parse_json(std::string_view(content).substr(mark)) ? "application/json"
                                                                        : "application/octet-stream";
  }
  if (is_text_type(type)) content.erase(0, mark);
  return {std::move(content), std::move(type)};
}

std::string usual_accept(const Payload& request) {
  const std::string& type = request.content_type;
  return type == "text/csv" || type == "application/x-npy" ? type : "application/json";
}

Value readable_body(const Payload& answer) {
  if (!is_text_type(answer.content_type)) return {};
  const auto parsed = answer.content_type.starts_with("text/") ? std::nullopt : config::parse_json(answer.body);
  return parsed.value_or(answer.body);
}

Payload invoke(aws::Session& session, const std::string& endpoint, const Payload& request, const Value& options) {
  constexpr Seconds patience(70);  // The container has 60.
  if (endpoint.empty() || !sagemaker::is_resource_name(endpoint))
    throw input_error("sagemaker.bad-name", fmt::format("{:?} is not the name of an endpoint", endpoint));
  const auto most = static_cast<std::size_t>(catalog::limit("hosting.payload.bytes").most);
  if (request.body.size() > most)
    throw input_error("sagemaker.limit", fmt::format("an endpoint takes a request of {} bytes at most", most),
                      "send it in parts");
  try {
    auto reply = session.send({.service = aws::Service::sagemaker_runtime,
                               .operation = "InvokeEndpoint",
                               .target = "/endpoints/" + url_escape(endpoint) + "/invocations",
                               .headers = headers_of(request, options),
                               .body = request.body},
                              {.at_most_once = true, .timeout = patience});
    const std::string type(aws::header(reply.headers, "content-type"));
    return {std::move(reply.body), type.empty() ? "application/octet-stream" : type};
  } catch (const aws::CallError& error) {
    if (!error.is("ModelError")) throw;
    throw aws::CallError(error.failure(),
                         fmt::format("the request was sent as {}; `aws logs tail /aws/sagemaker/Endpoints/{} --region "
                                     "{}` has the server's log",
                                     request.content_type, endpoint, session.region()));
  }
}

Target find_target(const std::string& reference, sagemaker::Accesses& accesses) {
  std::vector<Record> records;
  try {
    records = records_of(reference);
  } catch (const Error& error) {
    // Other tools often name an endpoint after its training job.
    if (error.code() != "deploy.unknown" || runs::find(reference).name != reference) throw;
  }
  if (records.empty()) return {reference};
  if (records.size() > 1) take_out_other_accounts(records, accesses);
  const Record record =
      records.size() == 1 ? records.front() : only_standing(records, reference, accesses).value_or(records.back());
  return {record.endpoint_name, record.place};
}

}  // namespace sortie::deploy
