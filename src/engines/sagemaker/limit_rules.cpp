#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/catalog/limits.hpp"
#include "core/catalog/regions.hpp"
#include "core/config/path.hpp"
#include "engines/sagemaker/internal.hpp"
#include "engines/sagemaker/rules.hpp"
#include "job/name.hpp"

namespace sortie::sagemaker {
namespace {

using rules::Report;

/// A key and the row of the catalog's limits that bounds it. `[]` stands for each item of a list.
struct Bound {
  std::string_view key;
  std::string_view limit;
};

constexpr std::array lengths{
    Bound{"job_name", "job_name.length"},
    Bound{"image_uri", "image.length"},
    Bound{"container_entry_point[]", "entrypoint.length"},
    Bound{"container_arguments[]", "arguments.length"},
    Bound{"python", "entrypoint.length"},
    Bound{"metric_definitions[].Name", "metrics.name_length"},
    Bound{"metric_definitions[].Regex", "metrics.regex_length"},
    Bound{"instance_groups[].instance_group_name", "instance_groups.name_length"},
    Bound{"model_channel_name", "channels.name_length"},
    Bound{"checkpoint_local_path", "local_path.length"},
    Bound{"output_kms_key", "kms_key.length"},
    Bound{"volume_kms_key", "kms_key.length"},
};

constexpr std::array counts{
    Bound{"container_entry_point", "entrypoint.count"},
    Bound{"container_arguments", "arguments.count"},
    Bound{"metric_definitions", "metrics.count"},
    Bound{"instance_groups", "instance_groups.count"},
    Bound{"subnets", "subnets.count"},
    Bound{"security_group_ids", "security_groups.count"},
    Bound{"tags", "tags.count"},
};

constexpr std::array s3_locations{
    "output_path",
    "code_location",
    "checkpoint_s3_uri",
    "debugger_hook_config.s3_output_path",
    "profiler_config.s3_output_path",
    "tensorboard_output_config.s3_output_path",
    "rules[].s3_output_path",
};

/// The texts that the job has at a key, each with its own key.
Named<std::string> texts_at(const Value& document, std::string_view pattern) {
  const auto list_end = pattern.find("[]");
  Strings keys;
  if (list_end == std::string_view::npos) keys.emplace_back(pattern);
  for (std::size_t index = 0;
       list_end != std::string_view::npos && index < document[pattern.substr(0, list_end)].size(); ++index) {
    keys.push_back(config::item_key(pattern.substr(0, list_end), index).append(pattern.substr(list_end + 2)));
  }
  Named<std::string> found;
  for (const auto& key : keys) {
    if (const Value& value = config::lookup(document, key); value.is_text()) found.emplace_back(key, value.text());
  }
  return found;
}

std::int64_t length_of(std::string_view text) { return static_cast<std::int64_t>(character_count(text)); }

// The API takes letters, digits and spaces of any script.
bool is_tag_text(std::string_view text) {
  return std::ranges::all_of(
      text, [](char c) { return static_cast<unsigned char>(c) >= 0x80 || is_made_of_alnum({&c, 1}, " _.:/=+-@"); });
}

void amounts_fit(const TrainingJobSpec& spec, Report& report) {
  const Value& document = spec.job.document;
  for (const auto& [pattern, limit] : lengths) {
    for (const auto& [key, text] : texts_at(document, pattern))
      check_limit(key, length_of(text), "characters", limit, report);
  }
  for (const auto& [key, limit] : counts) {
    if (const auto count = document[key].size(); count > 0)
      check_limit(std::string(key), static_cast<std::int64_t>(count), "items", limit, report);
  }
  if (const auto channels = channels_of(spec).size(); channels > 0) {
    check_limit("inputs", static_cast<std::int64_t>(channels),
                channels > spec.inputs.size() ? "channels with the code's own" : "channels", "channels.count", report);
  }
  const Estimator& estimator = spec.estimator;
  if (estimator.keep_alive_period)
    check_limit("keep_alive_period_in_seconds", estimator.keep_alive_period->count(), "seconds", "keep_alive.seconds",
                report);
  if (estimator.max_retry_attempts)
    check_limit("max_retry_attempts", *estimator.max_retry_attempts, "attempts", "retries.count", report);
  for (const auto& entry : estimator.experiment_config.entries()) {
    check_limit(config::child_key("experiment_config", entry.key), length_of(entry.value.text()), "characters",
                "experiment_name.length", report);
  }
}

// AWS raises this limit for an account on request.
void run_time_is_usual(const TrainingJobSpec& spec, Report& report) {
  const Seconds longest(catalog::limit("max_run.seconds").most);
  if (max_run_of(spec.job) > longest)
    report.add({"max_run", fmt::format("SageMaker runs a job for {} at most", human(longest)),
                "shorten it, unless your account has a higher quota"});
}

void names_are_well_formed(const TrainingJobSpec& spec, Report& report) {
  const auto check_name = [&](const std::string& key, const std::string& name) {
    if (!is_resource_name(name))
      report.add(
          {key, "SageMaker's names have only letters, digits and inner hyphens", "write " + job::plain_name(name)});
  };
  if (spec.job.job_name) check_name("job_name", spec.facts.job_name);
  for (const auto& entry : spec.estimator.experiment_config.entries())
    check_name(config::child_key("experiment_config", entry.key), entry.value.text());
  if (!spec.role_arn.empty() && !is_role_arn(spec.role_arn))
    report.add({"role", "this is not an IAM role", "give its name, or arn:aws:iam::ACCOUNT:role/NAME"});
  if (!is_made_of_alnum(spec.estimator.model_channel_name, "._-"))
    report.add({"model_channel_name", "this is not a channel's name", "use letters, digits, dots, - and _"});
  const auto& plan = spec.estimator.training_plan;
  if (plan && (!plan->starts_with("arn:") || !plan->contains(":training-plan/")))
    report.add({"training_plan", "this is not a training plan's ARN",
                "write arn:aws:sagemaker:REGION:ACCOUNT:training-plan/NAME"});
  for (const auto& [name, key, channel] : spec.inputs) {
    const std::string& id = channel.settings["file_system_id"].text();
    const bool well_formed = id.starts_with("fs-") &&
                             id.find_first_not_of("0123456789abcdef", 3) == std::string::npos &&
                             catalog::limit("file_system_id.length").allows(length_of(id));
    if (channel.is_file_system() && !well_formed)
      report.add({key + ".file_system_id", "this is not a file system's id", "write fs- and 8 to 18 hex digits"});
  }
}

void locations_are_in_s3(const TrainingJobSpec& spec, Report& report) {
  for (const char* pattern : s3_locations) {
    for (const auto& [key, text] : texts_at(spec.job.document, pattern)) {
      if (!aws::S3Uri::parse(text)) report.add({key, "this must be a place in S3", "write s3://BUCKET/PREFIX"});
      check_limit(key, length_of(text), "characters", "s3_uri.length", report);
    }
  }
  for (const auto& input : spec.inputs) {
    if (input.channel.location.is_s3())
      check_limit(input.key, length_of(input.channel.location.text), "characters", "s3_uri.length", report);
  }
  const auto& bucket = spec.estimator.default_bucket;
  if (bucket && (bucket->contains('/') || !aws::S3Uri::parse("s3://" + *bucket)))
    report.add({"default_bucket", "this is not a bucket's name",
                "give the name alone, and a prefix as default_bucket_prefix"});
}

void tags_are_well_formed(const TrainingJobSpec& spec, Report& report) {
  check_tags("tags", spec.estimator.tags, report);
}

constexpr std::array limit_rules{
    SpecRule{"sagemaker.limit", Severity::error, amounts_fit},
    SpecRule{"sagemaker.long-run", Severity::warning, run_time_is_usual},
    SpecRule{"sagemaker.bad-name", Severity::error, names_are_well_formed},
    SpecRule{"sagemaker.bad-location", Severity::error, locations_are_in_s3},
    SpecRule{"sagemaker.bad-tag", Severity::error, tags_are_well_formed},
};

}  // namespace

bool is_resource_name(std::string_view name) {
  return is_made_of_alnum(name, "-") && !name.starts_with('-') && !name.ends_with('-');
}

bool is_role_arn(std::string_view arn) {
  constexpr std::size_t parts_of_arn = 6;
  const Strings parts = split(arn, ':');
  if (parts.size() != parts_of_arn || !parts[1].starts_with("aws") || parts[2] != "iam" || !parts[3].empty())
    return false;
  const bool has_account = parts[4] == catalog::unknown_account || catalog::is_account(parts[4]);
  return has_account && parts[5].starts_with("role/") && !parts[5].ends_with('/') &&
         is_made_of_alnum(parts[5], "_+=,.@-/");
}

void check_limit(const std::string& key, std::int64_t amount, std::string_view unit, std::string_view limit,
                 Report& report) {
  const auto bounds = catalog::limit(limit);
  if (bounds.allows(amount)) return;
  const bool high = amount > bounds.most;
  report.add({key, fmt::format("{} {} are too {} for AWS", amount, unit, high ? "many" : "few"),
              fmt::format("use {} or {}", high ? bounds.most : bounds.least, high ? "fewer" : "more")});
}

void check_tags(const std::string& key, const Named<std::string>& tags, Report& report) {
  std::set<std::string> seen;
  for (const auto& [name, value] : tags) {
    const auto here = config::child_key(key, name);
    if (!is_tag_text(name) || !is_tag_text(value))
      report.add({here, "the tag has a character that AWS refuses", "use letters, digits, spaces and _.:/=+-@"});
    if (lower(name).starts_with("aws:")) report.add({here, "tags that start with aws: are AWS's own", "rename it"});
    if (!seen.insert(name).second) report.add({here, "the tag is given twice", "keep one"});
    check_limit(here, length_of(name), "characters in a tag's name", "tags.key_length", report);
    check_limit(here, length_of(value), "characters", "tags.value_length", report);
  }
}

void check_limits(const TrainingJobSpec& spec, Findings& findings) { rules::apply_rules(limit_rules, findings, spec); }

}  // namespace sortie::sagemaker
