#include <algorithm>

#include "aws/protocols.hpp"
#include "engines/kubernetes/stamped_lines.hpp"
#include "engines/slurm/state.hpp"
#include "engines/slurm/time_limit.hpp"
#include "targets.hpp"

namespace sortie::fuzz {
namespace {

void require_sense(const Status& status) {
  require(!status.ended || has_ended(status.state), "only a job that has ended has an end time");
  require(status.state != State::unknown || !status.reason.empty(), "an unknown state has a reason");
}

}  // namespace

/// Lines of squeue or sacct, files of a run's folder as `NAME CONTENT`, and time limits.
void slurm_output(std::string_view input) {
  const auto rows = slurm::parse_job_rows(input);
  slurm::Traces traces;
  std::size_t rows_alone = 0;
  while (!input.empty()) {
    const auto line = take_line(input);
    rows_alone += slurm::parse_job_rows(line).size();
    if (const auto space = line.find(' '); space != std::string_view::npos)
      traces.add(line.substr(0, space), std::string(line.substr(space + 1)));
    // Beyond this, the days have more digits than sbatch's form is read with.
    if (const auto limit = slurm::parse_time_limit(line); limit && *limit < std::chrono::days(999'999'999)) {
      require(
          slurm::parse_time_limit(slurm::format_time_limit(*limit)) == std::chrono::ceil<std::chrono::minutes>(*limit),
          "a time limit reads back, in whole minutes");
    }
  }
  require(rows.size() == rows_alone, "no line hides or makes a row on another");
  require_sense(slurm::status_of(std::nullopt, traces, 2));
  for (const auto& row : rows) {
    require_sense(slurm::status_of(row));
    require_sense(slurm::status_of(row, traces, row.node_count));
  }
}

/// What `kubectl logs --timestamps` prints. Its first line is passed over, but its length says where a read stops.
void stamped_lines(std::string_view input) {
  const std::size_t step = take_line(input).size() + 1;
  kubernetes::Bookmark at_once;
  const LogChunk whole = kubernetes::take_new_lines(input, at_once, true);
  require(kubernetes::take_new_lines(input, at_once, true).bytes.empty(), "no line comes twice");

  kubernetes::Bookmark bookmark;
  std::string followed;
  for (auto size = step; size < input.size(); size += std::max(step, size / 8))
    followed += kubernetes::take_new_lines(input.substr(0, size), bookmark, false).bytes;
  followed += kubernetes::take_new_lines(input, bookmark, true).bytes;
  require(followed == whole.bytes, "following a log gives the same as reading it at once");
}

void xml(std::string_view input) {
  const auto answer =
      aws::decode(aws::Service::sts, "A", "<AResponse><AResult>" + std::string(input) + "</AResult></AResponse>");
  require(!answer || answer->is_container(), "an answer is a map or a list");
  const auto failure = aws::failure_of({}, {.status = 400, .body = std::string(input)});
  require(failure && failure->status == 400, "a refusal is a failure, whatever its body");
}

}  // namespace sortie::fuzz
