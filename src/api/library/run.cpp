#include <exception>

#include "api/library/translation.hpp"
#include "core/config/json.hpp"
#include "runs/control.hpp"
#include "runs/follow.hpp"
#include "runs/observe.hpp"

namespace sortie::v1 {
namespace {

static_assert(std::to_underlying(State::running) == std::to_underlying(sortie::State::running) &&
              std::to_underlying(State::unknown) == std::to_underlying(sortie::State::unknown));

Status status_of(const sortie::Run& run, const sortie::Status& status) {
  return {.state = static_cast<State>(status.state),
          .exit_code = status.exit_code,
          .reason = status.reason,
          .json = config::to_json(runs::report(run, status), config::JsonStyle::pretty)};
}

/// Carries a reader's own exception past `perform`, which would take a `filesystem_error` for ours.
struct ReaderFailed {
  std::exception_ptr cause;
};

template <typename Work>
auto with_follower(const Run::Content& content, const LogReader& read, const Work& work) {
  runs::Watcher watcher;
  if (read) {
    watcher.on_log = [&read](const LogChunk& chunk) {
      try {
        read({.node = chunk.rank, .bytes = chunk.bytes, .job = chunk.job});
      } catch (const fs::filesystem_error&) {
        throw ReaderFailed{std::current_exception()};
      }
    };
  }
  try {
    return perform(content.options,
                   [&](Engines& engines) { return work(runs::Follower(content.run, engines, watcher)); });
  } catch (const ReaderFailed& failure) {
    std::rethrow_exception(failure.cause);
  }
}

}  // namespace

std::string_view to_string(State state) { return name_of(static_cast<sortie::State>(state)); }

const std::string& Run::id() const { return content_->run.id; }
const std::string& Run::name() const { return content_->run.name; }
const std::string& Run::backend() const { return content_->run.backend; }
const std::filesystem::path& Run::folder() const { return content_->run.folder; }

Status Run::status() const {
  return perform(content_->options, [&](Engines& engines) {
    return status_of(content_->run, runs::observe_all({&content_->run, 1}, engines).front());
  });
}

Status Run::wait(const LogReader& read) const {
  return with_follower(*content_, read,
                       [&](runs::Follower follower) { return status_of(content_->run, follower.follow()); });
}

void Run::logs(const LogReader& read) const {
  with_follower(*content_, read, [](runs::Follower follower) { follower.read_logs(); });
}

void Run::stop(Stop how) const {
  perform(content_->options, [&](Engines& engines) {
    runs::request_stop(content_->run, how == Stop::kill ? StopMode::kill : StopMode::graceful, engines);
  });
}

void Run::fetch(const std::filesystem::path& folder) const {
  perform(content_->options, [&](Engines& engines) { runs::fetch(content_->run, fs::absolute(folder), engines); });
}

Run attach(const std::string& run, const Options& options) {
  return perform(options, [&](Engines& engines) {
    job::Origin target{.file = Value::map(), .overrides = options.overrides};
    if (!options.on.empty()) target.on = options.on;
    return Run(std::make_shared<Run::Content>(runs::locate(run, target, engines), options));
  });
}

}  // namespace sortie::v1
