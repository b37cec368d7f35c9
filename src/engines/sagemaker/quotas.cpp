#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "engines/sagemaker/rules.hpp"
#include "engines/sagemaker/training_job.hpp"

namespace sortie::sagemaker {
namespace {

struct Need {
  std::string key;
  std::int64_t amount = 0;
  std::int64_t usual_quota = 0;  ///< of a new account. Up to here, a quota that AWS does not list is no concern
  std::string_view cure;
};

/// By the quota's name, as in "Amazon SageMaker AI endpoints and quotas".
std::map<std::string, Need> needs_of(const TrainingJobSpec& spec) {
  const Estimator& estimator = spec.estimator;
  std::map<std::string, Need> needs{
      {"Longest run time for a training job", {"max_run", max_run_of(spec.job).count(), 432'000, "shorten max_run"}}};
  // Reserved nodes have quotas of their own.
  if (estimator.training_plan) return needs;
  const bool has_groups = !estimator.instance_groups.empty();
  const std::string_view kind = estimator.use_spot_instances ? "spot training" : "training";
  const auto all_nodes = [&](std::int64_t usual) {
    return Need{has_groups ? "instance_groups" : "instance_count", spec.node_count(), usual, "use fewer nodes"};
  };
  needs.emplace("Maximum number of instances per training job", all_nodes(20));
  needs.emplace(fmt::format("Number of instances across all {} jobs", kind), all_nodes(4));
  const Need of_a_type{.key = has_groups ? "instance_groups" : "instance_type", .cure = "use another type or region"};
  for (const auto& group : has_groups ? estimator.instance_groups
                                      : std::vector{InstanceGroup{"", spec.instance_type, spec.job.instance_count}}) {
    needs.emplace(fmt::format("{} for {} job usage", group.type, kind), of_a_type).first->second.amount += group.count;
    if (estimator.keep_alive_period.value_or(Seconds(0)) > Seconds(0))
      needs.emplace(group.type + " for training warm pool usage", of_a_type).first->second.amount += group.count;
  }
  return needs;
}

/// Service Quotas has no look-up by name, and lists a quota that was never changed only among the defaults.
std::map<std::string, double> read_quotas(Access& access, const std::map<std::string, Need>& wanted) {
  std::map<std::string, double> quotas;
  for (const char* operation : {"ListServiceQuotas", "ListAWSDefaultServiceQuotas"}) {
    Value input = Value::map({{"ServiceCode", "sagemaker"}, {"MaxResults", 100}});
    while (quotas.size() < wanted.size()) {
      const Value answer = access.ask(aws::Service::servicequotas, operation, input);
      for (const Value& quota : answer["Quotas"].items()) {
        if (wanted.contains(quota["QuotaName"].text()))
          quotas.emplace(quota["QuotaName"].text(), quota["Value"].number());
      }
      if (answer["NextToken"].text().empty()) break;
      input.set("NextToken", answer["NextToken"]);
    }
  }
  return quotas;
}

}  // namespace

void check_quotas(Access& access, const TrainingJobSpec& spec, Findings& findings) {
  const auto needs = needs_of(spec);
  const auto quotas = read_quotas(access, needs);
  for (const auto& [name, need] : needs) {
    const auto quota = quotas.find(name);
    if (quota == quotas.end() && need.amount > need.usual_quota) {
      findings.push_back({Severity::note, "online.unchecked", need.key,
                          fmt::format("could not check the quota \"{}\": AWS lists none of that name", name)});
    } else if (quota != quotas.end() && quota->second < static_cast<double>(need.amount)) {
      findings.push_back(
          {.code = "online.quota",
           .key = need.key,
           .message = fmt::format("the quota \"{}\" is {}, and the job needs {}", name, quota->second, need.amount),
           .hint = fmt::format("ask for more in the Service Quotas console, or {}", need.cure),
           .service_code = "ResourceLimitExceeded"});
    }
  }
}

// "... limit 'NAME' is 2 Instances, with current utilization of 2 Instances and a request delta of 1 Instances"
Error refusal_by_quota(const std::string& words, const std::string& region) {
  const auto quota = number_after(words, "' is ");
  const auto wanted = number_after(words, "request delta of ");
  const bool is_full = quota && wanted && *wanted <= *quota;
  const Finding finding{
      .code = "aws.quota",
      .message = fmt::format("{} (ResourceLimitExceeded, in {})", words, region),
      .hint = is_full ? "other jobs fill the quota: with max_pending, such as max_pending=2h, this one waits for room"
                      : "ask for more in the Service Quotas console, or use another type or region",
      .service_code = "ResourceLimitExceeded"};
  return {ErrorKind::outside, {finding}, is_full ? Cause::no_room : Cause::quota};
}

}  // namespace sortie::sagemaker
