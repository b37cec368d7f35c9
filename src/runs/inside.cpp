#include "runs/inside.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/base/parallel.hpp"
#include "core/base/tool.hpp"
#include "core/config/json.hpp"
#include "runs/observe.hpp"

namespace sortie::runs {
namespace {

NodeAccess& access_to(const Run& job, Engines& engines) {
  auto* access = dynamic_cast<NodeAccess*>(&engines.get(job.backend));
  if (access == nullptr)
    throw input_error("inside.unsupported", fmt::format("the back end {} gives no way into its nodes", job.backend));
  return *access;
}

Error not_running(const Run& run, const Status& status) {
  const auto message = fmt::format("the run {} {}{}", run.id, has_ended(status.state) ? "has ended: it " : "is ",
                                   status.state == State::stopped ? "was stopped" : name_of(status.state));
  if (status.state == State::unknown) return outside_error("inside.not-running", message, status.reason);
  return input_error("inside.not-running", message,
                     has_ended(status.state) ? fmt::format("`sortie status {}` says how, and what it used", run.id)
                                             : "try again once it is running");
}

/// A node that hangs must not hide the others' answers.
ToolResult result_of(const Command& command) {
  ToolResult so_far;
  try {
    const auto keep = [&](std::string_view bytes) { so_far.out += bytes; };
    so_far.err = run_tool(command, {.timeout = std::chrono::minutes(2), .on_output = keep}).err;
  } catch (const Error& error) {
    if (error.code() != "system.timeout") throw;
    so_far.err = error.what();
  }
  return so_far;
}

Error silence_of(int silent, int asked, const std::vector<ToolResult>& results) {
  constexpr std::size_t most_lines = 5;
  Strings said;
  for (const ToolResult& result : results) {
    for (const auto& line : split(trim(result.err), '\n')) {
      if (said.size() < most_lines && !std::ranges::contains(said, line)) said.push_back(line);
    }
  }
  return outside_error(
      "inside.no-answer",
      asked == 1 ? "the node did not answer" : fmt::format("{} of {} nodes did not answer", silent, asked),
      replace_all(join(said, "\n"), "sortie: ", ""));
}

}  // namespace

Run job_to_visit(const Run& run, Engines& engines) {
  if (is_sweep(run)) {
    throw input_error("inside.no-job", fmt::format("the run {} is a sweep", run.id),
                      fmt::format("name one of its jobs, as in {}/0", run.id));
  }
  const std::vector<Run> jobs = jobs_of(run);
  Run job = jobs.empty() ? run : jobs.back();
  const Status status = observe(job, engines);
  const auto sent = job.is_group ? std::nullopt : find_submitted(job, engines);
  if (const auto refusal = sent ? access_to(job, engines).refusal_of_visits(*sent) : std::nullopt)
    throw Error(*refusal);
  if (!sent || status.state != State::running) throw not_running(run, status);
  return job;
}

std::vector<Value> answers_in(std::string_view output) {
  // Each line is "sortie-answer NAME PIECE|", and the pieces of one name make its JSON.
  constexpr std::string_view mark = "sortie-answer ";
  std::map<std::string, std::string> texts;
  for (const auto& line : split(output, '\n')) {
    const auto start = line.find(mark);
    if (start == std::string::npos) continue;
    const std::string rest = line.substr(start + mark.size());
    const auto space = rest.find(' ');
    const auto end = rest.rfind('|');
    if (space < end && end != std::string::npos)
      texts[rest.substr(0, space)] += rest.substr(space + 1, end - space - 1);
  }
  std::vector<Value> answers;
  for (const auto& [name, text] : texts) {
    if (auto answer = config::parse_json(text)) answers.push_back(std::move(*answer));
  }
  return answers;
}

Answers ask_nodes(const Run& job, const std::string& question, std::optional<int> node, Engines& engines) {
  constexpr std::size_t visits_at_once = 16;
  const auto commands = access_to(job, engines).commands_for(job.ref(), {.node = node, .words = {question}});
  std::vector<ToolResult> results(commands.size());
  parallel_for(commands.size(), [&](std::size_t at) { results[at] = result_of(commands[at]); }, visits_at_once);

  Answers answers;
  const int asked = node ? 1 : static_cast<int>(job.plan()["node"]["count"].integer());
  int silent = asked;
  for (const ToolResult& result : results) {
    for (const Value& answer : answers_in(result.out)) {
      --silent;
      for (const Value& rank : answer["ranks"].items()) {
        Value& row = answers.rows.push(Value::map({{"node", answer["node"]}, {"node_rank", answer["node_rank"]}}));
        for (const auto& entry : rank.entries()) row.set(entry);
      }
    }
  }
  if (silent == asked) throw silence_of(silent, asked, results);
  if (silent > 0) answers.gap = silence_of(silent, asked, results);
  std::ranges::stable_sort(answers.rows.mutable_items(), {}, [](const Value& row) { return row["rank"].integer(); });
  return answers;
}

Value grouped_stacks(const Value& rows) {
  Value::List groups;
  std::map<std::string, std::size_t> places;
  for (const Value& row : rows.items()) {
    const Value frames(row["frames"].items());
    const auto [place, is_new] = places.try_emplace(config::to_json(frames), groups.size());
    if (is_new) groups.push_back(Value::map({{"ranks", Value::list()}, {"frames", frames}}));
    groups[place->second].slot("ranks").push(row["rank"]);
  }
  std::ranges::stable_sort(groups, {}, [](const Value& group) { return group["ranks"].size(); });
  return groups;
}

Command command_on_node(const Run& job, int node, const Strings& argv, bool has_terminal, Engines& engines) {
  Visit visit{.node = node, .words = {"exec"}, .has_input = true, .has_terminal = has_terminal};
  visit.words.append_range(argv);
  auto commands = access_to(job, engines).commands_for(job.ref(), visit);
  if (commands.empty())
    throw outside_error("inside.no-answer", fmt::format("node {} is not running just now", node), "try again later");
  return std::move(commands.front());
}

}  // namespace sortie::runs
