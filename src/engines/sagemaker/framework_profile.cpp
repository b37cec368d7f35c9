#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/config/json.hpp"
#include "core/config/path.hpp"
#include "core/config/python_text.hpp"
#include "engines/sagemaker/internal.hpp"

namespace sortie::sagemaker {
namespace {

struct Subject {
  std::string_view key;
  std::string_view field;
  int usual_start;
  int usual_steps;
};

constexpr std::array subjects{
    Subject{"detailed_profiling_config", "DetailedProfilingConfig", 5, 1},
    Subject{"dataloader_profiling_config", "DataloaderProfilingConfig", 7, 1},
    Subject{"python_profiling_config", "PythonProfilingConfig", 9, 3},
    Subject{"horovod_profiling_config", "HorovodProfilingConfig", 13, 1},
    Subject{"smdataparallel_profiling_config", "SMDataParallelProfilingConfig", 15, 1},
};

bool has_steps(const Value& range) { return range.contains("start_step") || range.contains("num_steps"); }
bool has_times(const Value& range) { return range.contains("start_unix_time") || range.contains("duration"); }

Value settings_of(const Subject& subject, const Value& given, bool all_by_default) {
  Value settings = Value::map();
  if (!has_times(given))
    settings = Value::map({{"StartStep", has_steps(given) ? 0 : subject.usual_start},
                           {"NumSteps", has_steps(given) ? 1 : subject.usual_steps}});
  if (subject.key == "dataloader_profiling_config") settings.set("MetricsRegex", ".*");
  if (subject.key == "python_profiling_config") {
    settings.set("ProfilerName", "cprofile");
    settings.set("cProfileTimer", all_by_default ? "default" : "total_time");
  }
  copy_renamed(given, settings,
               {{"start_step", "StartStep"},
                {"num_steps", "NumSteps"},
                {"start_unix_time", "StartTimeInSecSinceEpoch"},
                {"duration", "Duration"},
                {"metrics_regex", "MetricsRegex"},
                {"python_profiler", "ProfilerName"},
                {"cprofile_timer", "cProfileTimer"}});
  if (settings["ProfilerName"].text() == "pyinstrument") settings.erase("cProfileTimer");
  return settings;
}

// Not quite JSON: the SDK ends every pair with a comma, and escapes nothing.
std::string sdk_text(const Value& settings) {
  std::string text;
  for (const auto& entry : settings.entries()) {
    text += fmt::format("\"{}\": {}, ", entry.key,
                        entry.value.is_text() ? '"' + entry.value.text() + '"' : config::to_json(entry.value));
  }
  return "{" + text + "}";
}

}  // namespace

Value framework_profile_parameters(const Value& profile) {
  const auto given_or = [&](const char* key, const char* usual) {
    return profile.contains(key) ? config::python_str(profile[key]) : usual;
  };
  Value parameters = Value::map({{"LocalPath", given_or("local_path", "/opt/ml/output/profiler")},
                                 {"RotateMaxFileSizeInBytes", given_or("file_max_size", "10485760")},
                                 {"RotateFileCloseIntervalInSeconds", given_or("file_close_interval", "60")},
                                 {"FileOpenFailThreshold", given_or("file_open_fail_threshold", "50")}});
  const bool chosen =
      std::ranges::any_of(subjects, [&](const Subject& subject) { return profile.contains(subject.key); });
  const bool all_by_default = !chosen && !has_steps(profile) && !has_times(profile);
  for (const auto& subject : subjects) {
    if (chosen && !profile.contains(subject.key)) continue;
    parameters.set(subject.field,
                   sdk_text(settings_of(subject, chosen ? profile[subject.key] : profile, all_by_default)));
  }
  return parameters;
}

void check_framework_profile(const Value& profile, const std::string& key, rules::Report& report) {
  if (has_steps(profile) && has_times(profile))
    report.add({key, "the range is given both in steps and in time", "keep one of them"});
  for (const auto& subject : subjects) {
    if (profile.contains(subject.key))
      check_framework_profile(profile[subject.key], config::child_key(key, subject.key), report);
  }
}

}  // namespace sortie::sagemaker
