#include "job/run_inputs.hpp"

#include <fmt/format.h>

namespace sortie::job {

ResultPlace ResultPlace::of(const Value& from) {
  return {.job = from["job"].text(),
          .path = from["path"].text(),
          .claim = from.contains("claim") ? std::optional(from["claim"].text()) : std::nullopt,
          .is_archive = from["archive"].boolean(),
          .is_fetched = from["fetched"].boolean()};
}

ResultPlace ResultPlace::of(const Job& job, const std::string& input) {
  return of(job.document["inputs"][input]["from"]);
}

Value ResultPlace::to_value() const {
  Value from = Value::map();
  if (!job.empty()) from.set("job", job);
  if (!path.empty()) from.set("path", path);
  from.set_if_given("claim", claim);
  if (is_archive) from.set("archive", true);
  if (is_fetched) from.set("fetched", true);
  return from;
}

Channel channel_of_run(const Value& input) {
  const auto place = ResultPlace::of(input["from"]);
  // The runner needs files, whatever the job's input_mode.
  Channel channel{.location = {place.path, "/"},
                  .claim = place.claim,
                  .settings = Value::map({{"input_mode", "File"}}),
                  .run = input["run"].text(),
                  .part = input["part"].is_text() ? lower(input["part"].text()) : "model"};
  if (place.path.empty()) channel.location.text = "<" + describe_result(channel) + ">";
  // Slurm would look for an absolute path on the cluster.
  if (const std::filesystem::path path = place.path; place.is_fetched)
    channel.location = {path.filename(), path.parent_path()};
  return channel;
}

bool is_to_come(const Channel& channel) { return channel.run && channel.location.text.starts_with('<'); }

std::string describe_result(const Channel& channel) {
  return fmt::format("the {} of {}", channel.part, channel.run.value_or(""));
}

}  // namespace sortie::job
