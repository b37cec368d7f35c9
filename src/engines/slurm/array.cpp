#include "engines/slurm/array.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/digest.hpp"
#include "engines/slurm/internal.hpp"

namespace sortie::slurm {
namespace {

/// The options that ask for something, unlike those that name one run.
Strings shared_options(const SavedPlan& saved) {
  constexpr std::array own{"--job-name=", "--chdir=", "--output="};
  Strings options = saved.sbatch;
  std::erase_if(options, [&](const std::string& option) {
    return std::ranges::any_of(own, [&](const char* start) { return option.starts_with(start); });
  });
  return options;
}

bool is_one_name(const std::string& clusters) { return clusters != "all" && !clusters.contains(','); }

void add_dependency(Strings& options, const Handle& after) {
  std::string condition = "afterany";
  for (const Value& handle : after.items()) condition += ":" + split(from_stored<JobHandle>(handle).id, '_').front();
  const auto given = std::ranges::find_if(options, [](const auto& each) { return each.starts_with("--dependency="); });
  if (given == options.end()) {
    options.push_back("--dependency=" + condition);
  } else {
    *given += "," + condition;
  }
}

}  // namespace

std::string array_kind(const Value& engine) {
  const auto saved = from_stored<SavedPlan>(engine);
  // With a backslash in the log's path, Slurm would not fill in the task's number. A singleton goes by the job's own
  // name, and among several clusters each job takes the one that suits it.
  if (saved.store.contains('\\') || value_in(saved.sbatch, "dependency").contains("singleton") ||
      !is_one_name(lower(value_in(saved.sbatch, "clusters"))))
    return "";
  return digest_of(saved.site.address_of(saved.store) + "\n" + shell_words(shared_options(saved)));
}

fs::path folder_of(const JobArray& array) {
  constexpr std::size_t digits = 12;
  return fs::path(from_stored<SavedPlan>(array.engine).store) /
         fmt::format("array-{}-{}-{}", array.sweep, array_kind(array.engine).substr(0, digits), array.first);
}

std::string number_ranges(std::span<const std::size_t> numbers) {
  Strings ranges;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    ranges.push_back(first == last ? std::to_string(numbers[first])
                                   : fmt::format("{}-{}", numbers[first], numbers[last]));
  }
  return join(ranges, ",");
}

Strings array_options(const JobArray& array, std::span<const std::size_t> numbers) {
  const std::string folder = folder_of(array);
  Strings options{"--job-name=" + array.name,
                  "--array=" + number_ranges(numbers) + (array.limit ? fmt::format("%{}", *array.limit) : "")};
  options.append_range(shared_options(from_stored<SavedPlan>(array.engine)));
  if (array.after.size() > 0) add_dependency(options, array.after);
  options.append_range(Strings{"--chdir=" + folder, "--output=" + file_pattern(folder) + "/%a/logs/slurm.log"});
  return options;
}

std::string array_script(const JobArray& array, std::span<const std::size_t> numbers) {
  return script_head(array_options(array, numbers)) + R"sh(
# Each task's number is a link to the folder of its run.
exec bash "$SLURM_ARRAY_TASK_ID/launch/job.sh" "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
)sh";
}

std::size_t array_size(const Value& engine, Logins& logins) {
  const auto saved = from_stored<SavedPlan>(engine);
  Login& login = logins.at(saved.site.host);
  Call call{{"cluster"}};
  if (const auto named = lower(value_in(saved.sbatch, "clusters")); !named.empty() && named != login.cluster())
    call.words.push_back(named);
  const Answer answer = login.ask_once(call);
  const auto size = parse_integer(answer.record("array_size")).value_or(0);
  return static_cast<std::size_t>(std::min(size, parse_integer(answer.record("array_tasks")).value_or(size)));
}

}  // namespace sortie::slurm
