#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/config/path.hpp"
#include "job/rules/rule.hpp"
#include "job/rules/rules.hpp"

namespace sortie::rules {
namespace {

/// The settings under which a channel is simply a folder of its files.
struct PlainSetting {
  std::string_view key;
  std::array<std::string_view, 2> values;
};
constexpr std::array plain_settings{
    PlainSetting{"s3_data_type", {"S3Prefix"}},       PlainSetting{"distribution", {"FullyReplicated"}},
    PlainSetting{"input_mode", {"File", "FastFile"}}, PlainSetting{"compression", {"None"}},
    PlainSetting{"record_wrapping", {"None"}},
};

bool is_plain(const Value::Entry& setting) {
  if (setting.key == "s3_data" || setting.key == "content_type") return true;
  const auto* plain = std::ranges::find(plain_settings, setting.key, &PlainSetting::key);
  return plain != plain_settings.end() && std::ranges::contains(plain->values, setting.value.text());
}

}  // namespace

void check_plain_channels(const Job& job, Findings& findings) {
  Report report(findings, "input.not-honoured", Severity::error);
  for (const auto& [name, channel] : job.inputs) {
    const auto key = job::key_of_channel(job, name);
    if (channel.is_file_system()) {
      report.add({key, fmt::format("the back end {} cannot mount an AWS file system", job.backend),
                  "give the path where it is mounted"});
      continue;
    }
    for (const auto& setting : channel.settings.entries()) {
      if (is_plain(setting)) continue;
      report.add({config::child_key(key, setting.key),
                  fmt::format("on {} every node gets the whole channel as plain files", job.backend),
                  "move this setting into a target that runs on SageMaker"});
    }
  }
}

}  // namespace sortie::rules
