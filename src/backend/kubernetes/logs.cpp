#include "backend/kubernetes/logs.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <map>

#include "backend/kubernetes/kubectl.hpp"
#include "backend/kubernetes/stamped_lines.hpp"
#include "backend/log_clock.hpp"
#include "backend/log_files.hpp"
#include "base/files.hpp"
#include "base/parallel.hpp"
#include "base/timestamp.hpp"
#include "config/json.hpp"
#include "config/json_file.hpp"

namespace sortie::kubernetes {
namespace {

constexpr std::size_t kubectls_at_once = 8;
// Stamps can be a little out of order.
constexpr Seconds overlap{5};

std::string host_of(int rank) { return "pod-" + std::to_string(rank); }

/// One node's log in the run folder: every container that has been that node, in order.
class Copy {
 public:
  Copy(const SubmittedRun& job, int rank)
      : kubectl_(Kubectl::of(job.handle)),
        log_(job.run.folder / "logs" / (host_of(rank) + ".log")),
        record_(job.run.folder / "kubernetes" / (host_of(rank) + ".json")),
        turn_(FileLock::acquire(record_.native() + ".lock")),
        read_(config::read_json_file(record_).value_or(Value())) {}

  void add_pod(const Value& pod) {
    for (const Value& container : containers_of(pod)) {
      const Strings which{pod["metadata"]["name"].text(), "--container=" + container["name"].text()};
      const Value& state = container["state"];
      if (const Value& before = container["lastState"]["terminated"]["containerID"];
          before.is_text() && before != state["terminated"]["containerID"]) {
        add_container(before.text(), {which[0], which[1], "--previous"}, true);
      }
      if (state.contains("running") || state["terminated"].contains("containerID")) {
        add_container(container["containerID"].text(), which, state.contains("terminated"));
      }
    }
  }

 private:
  void add_container(const std::string& id, const Strings& which, bool has_ended) {
    const Value& known = read_["containers"][id];
    if (known["whole"].boolean()) return;
    Bookmark bookmark{known["stamp"].text(), static_cast<int>(known["repeats"].integer())};
    Strings arguments{"logs", "--timestamps"};
    arguments.append_range(which);
    if (const auto time = parse_timestamp(bookmark.stamp))
      arguments.push_back("--since-time=" + format_utc(*time - overlap));
    const ToolResult result = kubectl_.attempt(arguments, {.timeout = std::chrono::minutes(5)});
    // The pod or its machine may have gone since it was seen. That must not hide the other logs, or the job's end.
    const bool is_gone = result.err.starts_with("Error from server") && !result.err.contains("(Forbidden)");
    if (result.exit_code != 0 && is_gone) return;
    if (result.exit_code != 0) throw tool_error(kubectl_.command(arguments), result);

    const LogChunk lines = take_new_lines(result.out, bookmark, has_ended);
    if (lines.bytes.empty() && !has_ended) return;
    append(lines);
    read_.slot("containers")
        .set(id, Value::map({{"stamp", bookmark.stamp}, {"repeats", bookmark.repeats}, {"whole", has_ended}}));
    write_file(record_, config::to_json(read_));
  }

  void append(const LogChunk& lines) {
    const auto start = static_cast<std::size_t>(read_["bytes"].integer());
    std::string clock;
    for (const auto& [end, time] : lines.stamps) clock += backend::clock_line(start + end, time);
    // First, so that no reader finds a line without its time.
    append_to(log_.native() + std::string(backend::clock_ending), "clock_bytes", clock);
    append_to(log_, "bytes", lines.bytes);
  }

  /// At the recorded end: what lies past it is from a Sortie that died before it could record it, and is written again.
  void append_to(const fs::path& path, std::string_view size_key, const std::string& bytes) {
    Descriptor file = Descriptor::open(path, O_WRONLY | O_CREAT);
    const auto end = read_[size_key].integer();
    if (::lseek(file.number(), end, SEEK_SET) < 0) throw system_error("write", path.native());
    file.write(bytes);
    file.close();
    read_.set(size_key, end + static_cast<std::int64_t>(bytes.size()));
  }

  Kubectl kubectl_;
  fs::path log_;
  fs::path record_;
  FileLock turn_;
  Value read_;
};

}  // namespace

void copy_logs(const SubmittedRun& job, const Sighting& seen, std::optional<int> rank) {
  std::map<int, std::vector<const Value*>> by_rank;
  for (const Value& pod : seen.pods) {
    if (const auto own = rank_of(pod, seen.job); own && own == rank.value_or(*own)) by_rank[*own].push_back(&pod);
  }
  for (const char* folder : {"logs", "kubernetes"}) make_folders(job.run.folder / folder);
  const std::vector<std::pair<int, std::vector<const Value*>>> nodes(by_rank.begin(), by_rank.end());
  const auto copy_one = [&](std::size_t index) {
    Copy copy(job, nodes[index].first);
    for (const Value* pod : nodes[index].second) copy.add_pod(*pod);
  };
  parallel_for(nodes.size(), copy_one, kubectls_at_once);
}

LogPage read_logs(const SubmittedRun& job, const Value& cursor, std::optional<int> rank) {
  Strings hosts;
  for (int node = 0; node < job.handle["nodes"].integer(); ++node) hosts.push_back(host_of(node));
  return backend::read_log_files(job.run.folder / "logs", hosts, cursor, rank);
}

}  // namespace sortie::kubernetes
