#include "runs/on_end.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "core/base/environment.hpp"
#include "core/base/interrupt.hpp"
#include "core/base/tool.hpp"
#include "core/config/json.hpp"
#include "engines/handover.hpp"
#include "job/written_path.hpp"
#include "runs/control.hpp"
#include "runs/observe.hpp"

namespace sortie::runs {
namespace {

constexpr std::string_view record_file = "on_end.json";
constexpr std::string_view waiter_lock = "on_end.lock";
// Whoever creates it runs the line, so that it runs once even where locks are not shared.
constexpr std::string_view output_file = "on_end.log";
constexpr const char* run_variable = "SORTIE_ENDED_RUN";

constexpr Milliseconds between_looks_at_the_record{200};
constexpr Seconds patience_with_the_line{30};
// An end that is not recorded is that of a job whose launcher died while sending it, and it may yet arrive.
constexpr Seconds patience_with_a_sending{30};

Milliseconds pause_after(const Error& error) {
  // A login that is refused again and again can lock the account.
  return error.cause() == Cause::credentials ? Milliseconds(std::chrono::hours(1)) : Milliseconds(Seconds(30));
}

/// Empty when the run has been removed. An end that another Sortie records is seen at once.
std::optional<Status> await_end(const Run& run, Engines& engines) {
  const Milliseconds least = std::max(Engines::info(run.backend).poll_interval, between_looks_at_the_record);
  GroupCache cache;
  Time last_alive = now();
  for (Time next_question; fs::exists(run.folder); pause_for(between_looks_at_the_record)) {
    try {
      if (auto end = run.history().end) return end;
      if (now() < next_question) continue;
      Status status = observe(run, engines, cache);
      if (!has_ended(status.state)) last_alive = now();
      if (now() - last_alive > patience_with_a_sending && has_ended(status.state)) return status;
      next_question = now() + std::clamp<Milliseconds>((now() - run.created) / 20, least, least * 20);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::interrupted || is_within(error.code(), "run")) throw;
      engines.progress().say(fmt::format("on_end waits: {}", error.what()));
      next_question = now() + pause_after(error);
      last_alive = next_question;
    }
  }
  return std::nullopt;
}

ToolResult run_line(const Value& record, const Run& run, const Value& shown) {
  constexpr int cannot_start = 127;
  constexpr Seconds no_limit = std::chrono::years(1);
  const fs::path folder = record["folder"].text();
  ToolResult result;
  const auto keep = [&](std::string_view bytes) { result.out += bytes; };
  try {
    const Command command{.argv = {find_program("bash") ? "bash" : "/bin/sh", "-c", record["line"].text()},
                          .set = {{run_variable, run.id}},
                          .folder = fs::is_directory(folder) ? folder : run.folder};
    const ToolOptions options{
        .timeout = no_limit, .input = config::to_json(shown) + "\n", .on_output = keep, .on_errors = keep};
    result.exit_code = run_tool(command, options).exit_code;
  } catch (const Error& error) {
    result = {.exit_code = cannot_start, .out = error.what()};
  }
  return result;
}

bool is_due(const Run& run) {
  return fs::exists(run.folder / record_file) && !fs::exists(run.folder / output_file) && !run.is_copy();
}

std::string end_of_output(const Run& run) {
  constexpr std::uintmax_t most = 1000;
  std::error_code absent;
  const auto size = fs::file_size(run.folder / output_file, absent);
  return absent ? "" : std::string(trim(read_range(run.folder / output_file, size - std::min(size, most), most)));
}

}  // namespace

void record_on_end(const fs::path& run_folder, const Job& job) {
  if (trim(job.on_end.value_or("")).empty()) return;
  const fs::path folder = WrittenPath::of(job.document["on_end"]).base;
  write_file(run_folder / record_file,
             config::to_json(Value::map({{"line", job.on_end}, {"folder", folder.string()}})));
}

bool start_waiter(const Run& run, Engines& engines) {
  const auto lock = is_due(run) ? FileLock::try_acquire(run.folder / waiter_lock) : std::nullopt;
  if (!lock) return false;
  const int number = lock->descriptor().number();
  const Descriptor log = Descriptor::open(run.folder / "launcher.log", O_WRONLY | O_CREAT | O_APPEND);
  Command waiter{.argv = {this_program(), "await", run.folder, std::to_string(number)}};
  if (auto* engine = dynamic_cast<HandsOver*>(&engines.get(run.backend))) waiter.set = engine->hand_over();
  spawn_in_background(waiter, log, number);
  return true;
}

void wait_and_run_on_end(const Run& run, Engines& engines) {
  Value record = read_record(run.folder / record_file);
  const auto end = await_end(run, engines);
  if (!end || !is_due(run)) return;
  job::Mask mask;
  hide_secrets_of(run, mask);
  if (const auto jobs = jobs_of(run); run.is_group && !jobs.empty()) hide_secrets_of(jobs.front(), mask);
  Value shown = report(run, *end);
  shown.erase("on_end");
  mask.apply_within(shown);

  const Descriptor output = Descriptor::open(run.folder / output_file, O_WRONLY | O_CREAT | O_EXCL);
  const ToolResult result = run_line(record, run, shown);
  output.write(mask.applied_to(result.out));
  record.set("exit_code", result.exit_code);
  // The line may have cleaned the run, and writing would bring its folder back.
  if (fs::exists(run.folder / record_file)) write_file(run.folder / record_file, config::to_json(record));
}

void let_on_end_finish(const Run& run) {
  if (variable(run_variable) == run.id) return;  // This command is part of the line.
  const Time deadline = now() + patience_with_the_line;
  while (FileLock::is_held(run.folder / waiter_lock) && now() < deadline) pause_for(Milliseconds(20));
}

Value state_of_on_end(const Run& run) {
  if (run.folder.empty() || !fs::exists(run.folder / record_file)) return {};
  // In this order: the waiter records the code before it lets go of the lock.
  const bool has_waiter = FileLock::is_held(run.folder / waiter_lock);
  const Value code = config::read_json_file(run.folder / record_file).value_or(Value())["exit_code"];
  const bool has_begun = fs::exists(run.folder / output_file);
  const char* state = has_begun ? "interrupted" : "unattended";
  if (has_waiter) state = has_begun ? "running" : "waiting";
  if (code.is_integer()) state = code.integer() == 0 ? "succeeded" : "failed";
  return Value::map({{"state", state}, {"exit_code", code}, {"output", end_of_output(run)}});
}

}  // namespace sortie::runs
