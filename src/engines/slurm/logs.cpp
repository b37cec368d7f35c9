#include <fmt/format.h>

#include <algorithm>

#include "engines/log_files.hpp"
#include "engines/slurm/internal.hpp"

namespace sortie::slurm {
namespace {

constexpr std::size_t page_bytes = 4 << 20;

struct LogFile {
  int rank = 0;
  std::string path;
};

/// One run's part of a call.
class Reading {
 public:
  explicit Reading(const LogRequest& request)
      : query_(request.query), handle_(from_stored<JobHandle>(request.run.handle)) {
    handle_.site = site_to_read(request.run, handle_.site);
    if (handle_.log) files_["all"] = {0, *handle_.log};
    for (int node = 0; node < handle_.nodes; ++node) {
      for (const std::string_view ending : {"log", "err"}) {
        if ((query_.rank && node != *query_.rank) || (ending == "err" && !handle_.split_stderr)) continue;
        const auto name = fmt::format("node-{}.{}", node, ending);
        files_[name] = {node, handle_.site.folder / "logs" / name};
      }
    }
  }

  [[nodiscard]] const std::optional<std::string>& host() const { return handle_.site.host; }

  void ask_in(Strings& words) const {
    const bool starts_at_tail = query_.tail && query_.cursor.is_null();
    const auto ask_for = [&](const std::string& name, const std::string& path, std::size_t lines, std::size_t limit) {
      const auto from = starts_at_tail ? fmt::format("lines={}", lines) : std::to_string(query_.cursor[name].integer());
      words.append_range(Strings{name, path, from, std::to_string(limit)});
    };
    words.emplace_back("--run");
    for (const auto& [name, file] : files_) {
      ask_for(name, file.path, query_.tail.value_or(0), share());
      if (!handle_.log) ask_for(clock_of(name), clock_of(file.path), 0, engines::clock_share(share()));
    }
  }

  void take(const std::string& name, std::string bytes) { pieces_[name] = std::move(bytes); }

  LogPage page() {
    LogPage page{.cursor = query_.cursor};
    for (const auto& [name, offset] : pieces_) {
      if (name.ends_with('@')) page.cursor.set(name.substr(0, name.size() - 1), parse_integer(offset).value_or(0));
    }
    for (const auto& [name, file] : files_) {
      // Name the node by its rank: the machine's name changes from one attempt to the next.
      LogChunk chunk{.rank = file.rank,
                     .host = fmt::format("node-{}", file.rank),
                     .bytes = std::move(pieces_[name]),
                     .is_error_stream = name.ends_with(".err")};
      engines::add_to_page(page, name, std::move(chunk), pieces_[clock_of(name)], share());
    }
    return page;
  }

 private:
  static std::string clock_of(const std::string& log) { return log + std::string(engines::clock_ending); }
  [[nodiscard]] std::size_t share() const {
    return std::max<std::size_t>(4096, page_bytes / std::max<std::size_t>(1, files_.size()));
  }

  LogQuery query_;
  JobHandle handle_;
  std::map<std::string, LogFile> files_;  ///< by their names in a cursor
  std::map<std::string, std::string> pieces_;
};

}  // namespace

std::vector<LogPage> read_logs(std::span<const LogRequest> requests, Logins& logins) {
  std::vector<Reading> readings;
  Call call{{"read", std::to_string(page_bytes)}};
  for (const LogRequest& request : requests) {
    Reading reading(request);
    if (!readings.empty() && reading.host() != readings.front().host()) break;
    reading.ask_in(call.words);
    readings.push_back(std::move(reading));
  }
  std::size_t answered = 0;
  Answer answer = logins.at(readings.at(0).host()).ask(call);
  for (auto& [name, bytes] : answer.records) {
    if (name == "run") {
      ++answered;
    } else {
      readings.at(answered - 1).take(name, std::move(bytes));
    }
  }
  std::vector<LogPage> pages;
  do {
    const LogRequest& request = requests[pages.size()];
    pages.push_back(readings.at(pages.size()).page());
    if (request.run.end && request.query.cursor.is_null() && pages.back().chunks.empty())
      require_in_sight(request.run, logins);
  } while (pages.size() < answered && !pages.back().more);
  return pages;
}

}  // namespace sortie::slurm
