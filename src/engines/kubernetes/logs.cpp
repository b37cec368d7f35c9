#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>

#include "core/base/files.hpp"
#include "core/base/parallel.hpp"
#include "core/base/time.hpp"
#include "core/config/json.hpp"
#include "engines/kubernetes/internal.hpp"
#include "engines/kubernetes/kinds.hpp"
#include "engines/kubernetes/kubectl.hpp"
#include "engines/kubernetes/stamped_lines.hpp"
#include "engines/log_files.hpp"

namespace sortie::kubernetes {
namespace {

constexpr std::size_t kubectls_at_once = 8;
// Stamps can be a little out of order.
constexpr Seconds overlap{5};

constexpr std::string_view removal_mark = "sortie: a pod of this node has gone, so lines may be missing here\n";

std::string host_of(int rank) { return "pod-" + std::to_string(rank); }
fs::path record_of(const RunRef& run, int rank) { return run.folder / "kubernetes" / (host_of(rank) + ".json"); }

/// One start of one container.
struct Source {
  std::string id;
  Strings which;  ///< as `kubectl logs` takes it
  Value state;    ///< what the pod's status says under `running` or `terminated`
  bool has_ended = false;
  bool is_training = false;
};

std::vector<Source> sources_of(const Value& pod) {
  std::vector<Source> sources;
  for (const Value& container : containers_of(pod)) {
    const Strings which{pod["metadata"]["name"].text(), "--container=" + container["name"].text()};
    const bool is_training = container["name"] == training_container_in(pod["spec"])["name"];
    const Value& state = container["state"];
    if (const Value& before = container["lastState"]["terminated"];
        before["containerID"].is_text() && before["containerID"] != state["terminated"]["containerID"]) {
      sources.push_back({before["containerID"].text(), {which[0], which[1], "--previous"}, before, true, is_training});
    }
    if (state.contains("running") || state["terminated"].contains("containerID")) {
      const bool has_ended = state.contains("terminated");
      sources.push_back({container["containerID"].text(), which, state[has_ended ? "terminated" : "running"], has_ended,
                         is_training});
    }
  }
  return sources;
}

bool has_succeeded(const Value& job) {
  return std::ranges::any_of(std::array{"Complete", "Completed", "Succeeded"},
                             [&](const char* type) { return !condition(job, type).is_null(); });
}

/// One node's log in the run folder: every container that has been that node, in order.
class Copy {
 public:
  Copy(const RunRef& run, int rank)
      : kubectl_(SavedPlan::of(run).kubectl),
        has_opening_line_(SavedPlan::of(run).opening_line),
        log_(run.folder / "logs" / (host_of(rank) + ".log")),
        record_(record_of(run, rank)),
        turn_(FileLock::acquire(record_.native() + ".lock")),
        read_(config::read_json_file(record_).value_or(Value())) {}

  Copied add(const std::vector<const Value*>& pods, const Snapshot& seen) {
    std::vector<Source> sources;
    for (const Value* pod : pods) sources.append_range(sources_of(*pod));
    if (read_.is_null() && (pods.empty() || is_replacement(*pods.front(), seen.job))) {
      append({.bytes = std::string(removal_mark)});
      write_file(record_, config::to_json(read_));
    }
    for (const auto& id : read_["containers"].keys()) {
      // Another Sortie may have read a container that is newer than our snapshot.
      const bool is_older = read_["containers"][id]["time"].number() < seconds_since_1970(seen.time);
      if (is_older && !std::ranges::contains(sources, id, &Source::id)) mark_as_gone(id);
    }
    for (const Source& source : sources) {
      add_container(source);
      copied_.is_whole = copied_.is_whole && read_["containers"][source.id]["whole"].boolean();
    }
    return copied_;
  }

 private:
  void mark_as_gone(const std::string& id) {
    const Value known = read_["containers"][id];
    if (known["whole"].boolean() || known["gone"].boolean()) return;
    append({.bytes = std::string(removal_mark)});
    read_.slot("containers").slot(id).set("gone", true);
    write_file(record_, config::to_json(read_));
  }

  void add_container(const Source& source) {
    const Value known = read_["containers"][source.id];
    if (known["whole"].boolean()) return;
    Bookmark bookmark{known["stamp"].text(), static_cast<int>(known["repeats"].integer())};
    Strings arguments{"logs", "--timestamps"};
    arguments.append_range(source.which);
    if (const auto time = parse_timestamp(bookmark.stamp))
      arguments.push_back("--since-time=" + format_utc(*time - overlap));
    const ToolResult result = kubectl_.attempt(arguments, {.timeout = std::chrono::minutes(5)});
    // The pod or its machine may have gone since it was seen. That must not hide the other logs, or the job's end.
    const bool is_gone = result.err.starts_with("Error from server") && !result.err.contains("(Forbidden)");
    if (result.exit_code != 0 && is_gone) {
      if (source.has_ended) mark_as_gone(source.id);
      return;
    }
    if (result.exit_code != 0) throw tool_error(kubectl_.command(arguments), result);

    const bool is_first = bookmark.stamp.empty();
    const LogChunk lines = take_new_lines(result.out, bookmark, source.has_ended);
    if (!source.has_ended && bookmark.stamp == known["stamp"].text() && lines.bytes.empty()) return;
    // Later reads reach back before the bookmark, so they find no line only in a log that was rotated at its end.
    if (is_first ? lacks_beginning(source, result.out) : !has_lines(result.out))
      append({.bytes = std::string(rotation_mark)});
    append(lines);
    read_.slot("containers")
        .set(source.id, Value::map({{"stamp", bookmark.stamp},
                                    {"repeats", bookmark.repeats},
                                    {"whole", source.has_ended},
                                    {"time", seconds_since_1970(now())}}));
    write_file(record_, config::to_json(read_));
  }

  [[nodiscard]] bool lacks_beginning(const Source& source, std::string_view stamped) const {
    if (source.state["reason"].text() == "StartError") return false;
    return lacks_its_beginning(stamped, has_opening_line_ && source.is_training,
                               parse_timestamp(source.state["startedAt"].text()).value_or(now()));
  }

  void append(const LogChunk& lines) {
    const auto start = static_cast<std::size_t>(read_["bytes"].integer());
    std::string clock;
    for (const auto& [end, time] : lines.stamps) clock += engines::clock_line(start + end, time);
    // Write the times first, so that no reader finds a line without its time.
    append_to(log_.native() + std::string(engines::clock_ending), "clock_bytes", clock);
    append_to(log_, "bytes", lines.bytes);
    copied_.bytes += lines.bytes.size();
  }

  /// Writes at the recorded end of the file. Bytes past it were left by a Sortie that died, and are overwritten.
  void append_to(const fs::path& path, std::string_view size_key, const std::string& bytes) {
    Descriptor file = Descriptor::open(path, O_WRONLY | O_CREAT);
    const auto end = read_[size_key].integer();
    if (::lseek(file.number(), end, SEEK_SET) < 0) throw system_error("write", path.native());
    file.write(bytes);
    file.close();
    read_.set(size_key, end + static_cast<std::int64_t>(bytes.size()));
  }

  Kubectl kubectl_;
  bool has_opening_line_;
  fs::path log_;
  fs::path record_;
  FileLock turn_;
  Value read_;
  Copied copied_;
};

}  // namespace

Copied copy_logs(const RunRef& run, const Snapshot& seen, std::optional<int> rank) {
  std::map<int, std::vector<const Value*>> by_rank;
  for (const Value& pod : seen.pods) {
    if (const auto own = rank_of(pod, seen.job); own && own == rank.value_or(*own)) by_rank[*own].push_back(&pod);
  }
  // A node whose pods have all gone has a gap to mark, if it is known to have run.
  for (int node = 0, count = SavedPlan::of(run).nodes; node < count; ++node) {
    if (node == rank.value_or(node) && (fs::exists(record_of(run, node)) || (node == 0 && has_succeeded(seen.job))))
      by_rank.try_emplace(node);
  }
  for (const char* folder : {"logs", "kubernetes"}) make_folders(run.folder / folder);
  const std::vector<std::pair<int, std::vector<const Value*>>> nodes(by_rank.begin(), by_rank.end());
  std::vector<Copied> each(nodes.size());
  const auto copy_one = [&](std::size_t index) {
    each[index] = Copy(run, nodes[index].first).add(nodes[index].second, seen);
  };
  parallel_for(nodes.size(), copy_one, kubectls_at_once);
  Copied all;
  for (const auto& [bytes, is_whole] : each) all = {all.bytes + bytes, all.is_whole && is_whole};
  return all;
}

LogPage read_logs(const RunRef& run, const LogQuery& query) {
  Strings hosts;
  for (int node = 0, count = SavedPlan::of(run).nodes; node < count; ++node) hosts.push_back(host_of(node));
  return engines::read_log_files(run.folder / "logs", hosts, query.cursor["files"], query.rank, query.tail);
}

}  // namespace sortie::kubernetes
