#include <algorithm>

#include "aws/xml.hpp"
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

bool are_equal(const aws::Element& one, const aws::Element& other) {
  return one.name == other.name && one.text == other.text &&
         std::ranges::equal(one.children, other.children, are_equal);
}

bool has_plain_names(const aws::Element& element) {
  return !element.name.empty() && is_made_of_alnum(element.name, ":_-") &&
         std::ranges::all_of(element.children, has_plain_names);
}

std::string written_xml(const aws::Element& element) {
  std::string text = "<" + element.name + ">" + aws::xml_escape(element.text);
  for (const auto& child : element.children) text += written_xml(child);
  return text + "</" + element.name + ">";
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
  const auto as_text = aws::parse_xml("<a>" + aws::xml_escape(input) + "</a>");
  require(as_text && as_text->text == input && as_text->children.empty(), "escaped text stays text");
  const auto root = aws::parse_xml(input);
  if (!root) return;
  require(aws::value_of(*root).is_text() == root->children.empty(), "leaves alone become text");
  if (!has_plain_names(*root)) return;
  const auto again = aws::parse_xml(written_xml(*root));
  require(again && are_equal(*again, *root), "written XML reads back the same");
}

}  // namespace sortie::fuzz
