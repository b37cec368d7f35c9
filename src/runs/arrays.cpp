#include "runs/arrays.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/base/interrupt.hpp"
#include "core/config/json.hpp"
#include "job/sweep.hpp"
#include "runs/observe.hpp"
#include "runs/stored_job.hpp"
#include "runs/submit.hpp"
#include "runs/waiting.hpp"

namespace sortie::runs {
namespace {

constexpr std::string_view arrays_lock = "arrays.lock";
/// Until it is staged, each job's whole plan is in memory.
constexpr std::size_t most_staged_at_once = 500;

Run run_of(const Task& task) { return Run::open(task.run.folder); }

}  // namespace

std::string array_kind(const prepare::Prepared& prepared, Engines& engines) {
  const Job& job = prepared.job();
  const auto* engine = dynamic_cast<const JobArrays*>(&engines.get(job.backend));
  if (engine == nullptr || job::max_pending(job)) return "";
  const std::string kind = engine->kind_of(prepared.plan());
  // All tasks of an array get the same secrets.
  return kind.empty() ? "" : job.backend + kind + config::to_json(job.document["secrets"]);
}

ArrayChoice choose_arrays(const Strings& kinds, std::size_t unended, std::optional<int> max_parallel,
                          const std::optional<search::Space>& search) {
  ArrayChoice choice;
  if (max_parallel && std::cmp_less(*max_parallel, unended)) choice.limit = max_parallel;
  // A search gives up when its first jobs give no result, so its launcher must keep the others back.
  if (search && (choice.limit || search->leaves_open(kinds.size() - 1))) return {};
  std::map<std::string_view, std::size_t> places;
  for (std::size_t index = 0; index < kinds.size(); ++index) {
    if (kinds[index].empty()) continue;
    const auto [place, is_new] = places.try_emplace(kinds[index], choice.arrays.size());
    if (is_new) choice.arrays.emplace_back();
    choice.arrays[place->second].push_back(index);
  }
  // An array's limit does not count the jobs outside it.
  std::erase_if(choice.arrays, [&](const auto& jobs) { return jobs.size() < (choice.limit ? unended : 2); });
  return choice;
}

ArraySender::ArraySender(const Run& sweep, std::optional<int> limit, Engines& engines)
    : sweep_(sweep),
      engines_(engines),
      sending_(FileLock::acquire(sweep.folder / arrays_lock)),
      array_{.sweep = sweep.id, .name = sweep.name, .limit = limit} {}

void ArraySender::add(std::size_t index, prepare::Prepared prepared) {
  engine_ = &engines_.get(prepared.job().backend);
  arrays_ = dynamic_cast<JobArrays*>(engine_);
  const std::size_t size = patiently([&] { return arrays_->array_size(prepared.plan()); }, engines_.progress());
  if (size < 2) return;
  const std::size_t number = index % size;
  if (index - number != array_.first || prepared.secrets != secrets_) finish();
  array_.first = index - number;
  secrets_ = prepared.secrets;

  const fs::path folder = prepared.facts().run_folder;
  const bool is_new = !fs::exists(folder);
  array_.engine = is_new ? prepared.plan().engine : Run::open(folder).plan()["engine"];
  if (is_new) store_code(prepared, record(prepared, engines_).run.folder, engines_.progress());
  was_sent_before_ = was_sent_before_ || !is_new;
  tasks_.push_back({number, Run::open(folder).ref()});
  unstaged_.push_back({std::move(prepared), is_new});
  if (unstaged_.size() == most_staged_at_once) stage();
}

void ArraySender::stage() {
  std::vector<TaskToStage> batch;
  batch.reserve(unstaged_.size());
  for (std::size_t at = tasks_.size() - unstaged_.size(); const auto& [prepared, is_new] : unstaged_)
    batch.push_back({tasks_[at++], is_new ? &prepared.facts() : nullptr, is_new ? &prepared.plan() : nullptr});
  if (!batch.empty()) patiently([&] { arrays_->stage_tasks(array_, batch); }, engines_.progress());
  unstaged_.clear();
}

void ArraySender::finish() {
  stage();
  throw_if_interrupted();
  if (!tasks_.empty() && !sweep_.history().stop_requested) {
    for (const Task& task : tasks_) run_of(task).record_sending();
    send_as_fits();
  }
  tasks_.clear();
  was_sent_before_ = false;
}

// The engine says that there is no room, but not how much is lacking, so each try has half the tasks of the last.
void ArraySender::send_as_fits() {
  std::span<const Task> rest = tasks_;
  Wait wait;
  for (std::size_t count = rest.size(); count > 0 && !rest.empty(); count /= 2) {
    const auto part = rest.first(std::min(count, rest.size()));
    if (const auto refusal = send(part); !refusal) {
      rest = rest.subspan(part.size());
      // Under a limit each array waits for the last, and small ones would leave it unused.
      if (array_.limit) break;
    } else if (refusal->cause() == Cause::no_room) {
      wait = {refusal->what(), now()};
    } else if (is_about_the_job(*refusal)) {
      engines_.progress().say(fmt::format("{}; trying the array's jobs one by one", refusal->what()));
      wait = {"its array was refused, so it goes alone", Time()};
      break;
    } else {
      throw Error(*refusal);
    }
  }
  for (const Task& task : rest) wait.save(run_of(task));
}

std::optional<Error> ArraySender::send(std::span<const Task> tasks) {
  for (int sending = was_sent_before_ ? 2 : 1;; ++sending) {
    std::expected<std::vector<Handle>, Error> answer;
    try {
      answer = arrays_->submit_array(array_, tasks, secrets_);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::interrupted) throw;
      engines_.progress().say(fmt::format("{}; asking whether the array arrived", error.what()));
      if (have_arrived(tasks)) return std::nullopt;
      if (sending == most_sendings) throw;
      pause_for(Milliseconds(250) * sending);
      continue;
    }
    if (answer) note_arrivals(tasks, *answer);
    // A second sending may be refused just because the first arrived after all.
    if (answer || (sending > 1 && have_arrived(tasks))) return std::nullopt;
    return answer.error();
  }
}

// An array arrives whole or not at all. But what is found may be an earlier launcher's, which held other tasks: one
// that is missing stays unsent, and the scheduler sees that.
bool ArraySender::have_arrived(std::span<const Task> tasks) {
  std::vector<Handle> handles;
  for (const Task& task : tasks) {
    auto handle = ask_for_job(run_of(task), *engine_);
    if (!handle) break;
    handles.push_back(std::move(*handle));
  }
  if (!handles.empty()) note_arrivals(tasks.first(handles.size()), handles);
  return !handles.empty();
}

void ArraySender::note_arrivals(std::span<const Task> tasks, const std::vector<Handle>& handles) {
  std::vector<RunRef> sent;
  sent.reserve(tasks.size());
  for (std::size_t at = 0; at < tasks.size(); ++at) sent.push_back(note_arrival(run_of(tasks[at]), handles.at(at)));
  if (array_.limit) array_.after.push(handles.front());
  // `stop` may have come while the engine had no job to stop, or before the jobs had folders.
  const bool stops_all = sweep_.history().stop_requested;
  for (std::size_t at = tasks.size(); at-- > 0;) {
    if (stops_all || run_of(tasks[at]).history().stop_requested) engine_->stop(sent[at], StopMode::graceful);
  }
}

bool has_launcher_in_array(const Run& run) {
  return !run.group.empty() && FileLock::is_held(run.folder.parent_path() / run.group / arrays_lock);
}

}  // namespace sortie::runs
