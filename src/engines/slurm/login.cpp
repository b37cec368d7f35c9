#include "engines/slurm/login.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "core/base/encoding.hpp"
#include "engines/slurm/shell.hpp"
#include "job/node/variables.hpp"

namespace sortie::slurm {
namespace {

// Marks the start of our answer. What comes before it was printed by the user's shell.
constexpr std::string_view answer_mark = "\n-- sortie answers --\n";
constexpr int ssh_failed = 255;
// Long enough to type a password and a second factor.
constexpr Seconds call_timeout = std::chrono::minutes(3);
constexpr Seconds transfer_timeout = std::chrono::hours(24);

std::string after_mark(const std::string& errors) {
  const auto mark = errors.find(answer_mark);
  return std::string(trim(std::string_view(errors).substr(mark == std::string::npos ? 0 : mark + answer_mark.size())));
}

}  // namespace

std::optional<Named<std::string>> parse_records(std::string_view text) {
  Named<std::string> records;
  while (!text.empty()) {
    const auto line_end = text.find('\n');
    if (line_end == std::string_view::npos) return std::nullopt;
    const Strings head = split(text.substr(0, line_end), ' ');
    text.remove_prefix(line_end + 1);
    const auto size = head.size() == 2 ? parse_integer(head[1]) : std::nullopt;
    if (!size || *size < 0 || static_cast<std::size_t>(*size) > text.size()) return std::nullopt;
    records.emplace_back(head[0], text.substr(0, static_cast<std::size_t>(*size)));
    text.remove_prefix(static_cast<std::size_t>(*size));
  }
  return records;
}

std::string Answer::record(std::string_view name) const {
  const auto found = std::ranges::find(records, name, &Named<std::string>::value_type::first);
  return found == records.end() ? "" : found->second;
}

bool Answer::has_record(std::string_view name, std::string_view content) const {
  return std::ranges::any_of(records, [&](const auto& each) { return each.first == name && each.second == content; });
}

// Source: slurm_errno.c.
bool Answer::lacks_keys() const {
  return exit_code != 0 &&
         (errors.contains("authentication error") || errors.contains("Invalid authentication credential"));
}

Login& Logins::at(const std::optional<std::string>& host) {
  static std::mutex mutex;
  static std::map<std::optional<std::string>, std::weak_ptr<Login>> open;
  const std::scoped_lock lock(mutex);
  auto& login = used_[host];
  if (!login) login = open[host].lock();
  if (!login) open[host] = login = std::make_shared<Login>(host);
  return *login;
}

std::string Logins::hand_over() const {
  std::string lines;
  for (const auto& [host, login] : used_) lines += login->hand_over();
  return lines;
}

Answer Login::ask_once(const Call& call) {
  const std::scoped_lock lock(remembering_);
  if (!remembered_.contains(call.words)) remembered_.emplace(call.words, ask({call.words}));
  return remembered_.at(call.words);
}

std::string Login::cluster() { return ask_once({{"cluster"}}).record("name"); }

// The braces keep bash from running a call that arrived in part.
std::string Login::opening() const {
  std::string text = fmt::format("{}{}{{\n", host_ ? profile_script() : "", login_script());
  // A job that another job submits must not take that one's place.
  if (!host_) text += fmt::format("unset -v {}\n", shell_words(node::variables_of_parent_job()));
  return text;
}

// In base64, since no quoting means the same to every login shell.
Command Login::command_with_streams(const Strings& words, bool has_terminal) {
  const std::string text = fmt::format("{}call_{}\nexit\n}}\n", opening(), shell_words(words));
  const std::string line = fmt::format("exec 9<&0; exec bash --noprofile{} -s < <(echo {} | base64 -d)",
                                       host_ ? " -l" : "", to_base64(text));
  if (!host_) return {.argv = {"bash", "-c", line}};
  const std::scoped_lock connecting(connecting_);
  if (!connection_) connection_.emplace(*host_);
  Strings argv = connection_->command(fmt::format("exec bash --norc -c '{}'", line));
  if (has_terminal) *std::ranges::find(argv, "-T") = "-tt";
  return {.argv = std::move(argv)};
}

std::string Login::text_of(const Call& call) {
  std::string text = opening();
  for (const auto& [name, value] : call.exported) text += fmt::format("export {}\n", shell_word(name + "=" + value));
  // Naming a cluster needs accounting, which the machine's own may lack.
  if (!call.cluster.empty()) text += "cluster=" + (call.cluster == cluster() ? "" : shell_word(call.cluster)) + "\n";
  return text +
         fmt::format("printf %s {0}\nprintf %s {0} >&2\ncall_{1}\nexit\n}}\n", shell_word(answer_mark),
                     shell_words(call.words)) +
         call.data;
}

Answer Login::run(ToolOptions options, const Sink& sink) {
  std::string before;
  bool answering = false;
  options.on_output = [&](std::string_view bytes) {
    if (answering) return sink(bytes);
    before += bytes;
    const auto mark = before.find(answer_mark);
    answering = mark != std::string::npos;
    if (answering) sink(std::string_view(before).substr(mark + answer_mark.size()));
  };
  std::unique_lock connecting(connecting_);
  if (host_ && !connection_) connection_.emplace(*host_);
  // These words mean the same to every login shell. profile.sh reads the profile, which puts sbatch and `module` on
  // many clusters' PATH.
  const Command command{.argv = host_ ? connection_->command("exec bash --noprofile -l -s") : Strings{"bash", "-s"}};
  if (is_connected_) connecting.unlock();
  const ToolResult result = run_tool(command, options);
  if (host_ && (!answering || result.exit_code == ssh_failed)) {
    // A login that was refused is not tried again and again, which could lock the account.
    const bool is_denied = result.err.contains("Permission denied (");
    throw outside_error(is_denied ? Cause::credentials : Cause::transient,
                        is_denied ? "slurm.bad-keys" : "slurm.unreachable",
                        fmt::format("cannot reach {}: {}", *host_, after_mark(result.err + (answering ? "" : before))),
                        fmt::format("check that `ssh {} bash -lc true` works", shell_word(*host_)));
  }
  if (!answering) throw tool_error(command, result);
  if (connecting) is_connected_ = true;
  return {result.exit_code, after_mark(result.err)};
}

Answer Login::run_for_records(ToolOptions options) {
  std::string text;
  Answer answer = run(std::move(options), [&](std::string_view bytes) { text += bytes; });
  auto records = parse_records(text);
  if (!records && answer.exit_code == 0)
    throw outside_error(Cause::transient, "slurm.garbled", "the login node's answer was cut short or garbled",
                        answer.errors);
  if (records) answer.records = std::move(*records);
  return answer;
}

Error Login::failure(const Answer& answer) const {
  const std::string place = host_.value_or("this machine");
  if (answer.errors.contains("command not found")) {
    return outside_error(
        "system.missing-program",
        fmt::format("{} lacks a program: {}", place,
                    answer.errors.substr(answer.errors.rfind(':', answer.errors.rfind(": command not found") - 1) + 2)),
        host_ ? "slurm.host must name a login node, whose profile puts Slurm on PATH"
              : "run Sortie on a login node, or name one with slurm.host");
  }
  auto message = fmt::format("on {}: {}", place,
                             answer.errors.empty() ? fmt::format("exit code {}", answer.exit_code) : answer.errors);
  if (answer.lacks_keys())
    return outside_error(Cause::credentials, "slurm.bad-keys", std::move(message),
                         "check that munge runs, or renew SLURM_JWT");
  if (answer.errors.contains("No space left") || answer.errors.contains("Disk quota exceeded"))
    return outside_error("slurm.disk-full", std::move(message),
                         "free some space there (`sortie clean` removes old runs), or set slurm.workdir");
  return outside_error(Cause::transient, "slurm.failed", std::move(message));
}

Answer Login::attempt(const Call& call) {
  return run_for_records({.timeout = call.is_slow ? transfer_timeout : call_timeout, .input = text_of(call)});
}

Answer Login::ask(const Call& call) {
  Answer answer = attempt(call);
  if (answer.exit_code == 0) return answer;
  if (call.cluster.empty() || call.cluster == cluster()) throw failure(answer);
  throw outside_error(Cause::transient, "slurm.elsewhere",
                      fmt::format("the job is on the cluster {}, which cannot be asked from {}\n{}", call.cluster,
                                  host_.value_or("this machine"), answer.errors),
                      "ask on a login node of " + call.cluster);
}

Answer Login::upload(const Strings& words, const fs::path& scratch, const std::function<void(const Sink&)>& produce) {
  const TemporaryFolder folder(scratch);
  Descriptor file = Descriptor::open(folder.path() / "call", O_WRONLY | O_CREAT);
  file.write(text_of({words}));
  produce([&](std::string_view bytes) { file.write(bytes); });
  file.close();
  Answer answer = run_for_records({.timeout = transfer_timeout, .input_file = folder.path() / "call"});
  if (answer.exit_code != 0) throw failure(answer);
  return answer;
}

void Login::download(const Strings& words, const Sink& sink) {
  const Answer answer = run({.timeout = transfer_timeout, .input = text_of({words})}, sink);
  if (answer.exit_code != 0) throw failure(answer);
}

}  // namespace sortie::slurm
