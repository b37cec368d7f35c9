#include "engines/kubernetes/kubectl.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/config/json.hpp"
#include "engines/kubernetes/kinds.hpp"
#include "engines/kubernetes/trouble.hpp"

namespace sortie::kubernetes {
namespace {

template <class Phrases>
bool says_any(const ToolResult& result, const Phrases& phrases) {
  return result.exit_code != 0 &&
         std::ranges::any_of(phrases, [&](const char* phrase) { return result.err.contains(phrase); });
}

}  // namespace

Command Kubectl::command(const Strings& arguments) const {
  // A user's kuberc can change the defaults of flags, as to make `delete` ask first.
  Command command{.argv = {"kubectl"}, .set = {{"KUBERC", "off"}}};
  if (!context.empty()) command.argv.push_back("--context=" + context);
  if (!name_space.empty()) command.argv.push_back("--namespace=" + name_space);
  command.argv.append_range(arguments);
  return command;
}

ToolResult Kubectl::attempt(const Strings& arguments, const ToolOptions& options) const {
  if (!find_program("kubectl")) {
    throw outside_error("system.missing-program", "there is no kubectl on PATH",
                        "install it, and check that `kubectl get pods` works");
  }
  return run_tool(command(arguments), options);
}

std::string Kubectl::call(const Strings& arguments, const ToolOptions& options) const {
  ToolResult result = attempt(arguments, options);
  if (const auto error = refusal_of_keys(result)) throw Error(*error);
  if (result.exit_code != 0)
    throw tool_error(command(arguments), result, "check that `kubectl get pods` works in this context and namespace");
  return std::move(result.out);
}

Value Kubectl::get(Strings arguments) const {
  arguments.insert(arguments.begin(), "get");
  arguments.append_range(Strings{"--ignore-not-found", "--output=json"});
  const std::string text = call(arguments);
  if (trim(text).empty()) return {};
  auto value = config::parse_json(text);
  if (!value) throw outside_error("kubernetes.bad-answer", "kubectl's answer is not JSON: " + text.substr(0, 200));
  return std::move(*value);
}

Value Kubectl::peek(const std::string& what) const {
  return config::parse_json(attempt({"get", what, "--output=json"}).out).value_or(Value());
}

ToolResult Kubectl::create(const Value::List& objects, const Strings& options) const {
  Strings arguments{"create", "--filename=-", "--validate=strict"};
  arguments.append_range(options);
  return attempt(arguments, {.timeout = std::chrono::minutes(3), .input = as_list(objects)});
}

Kubectl Kubectl::pinned(const Settings& settings) {
  Kubectl given{settings.context.value_or(""), settings.name_space.value_or("")};
  if (!given.context.empty() && !given.name_space.empty()) return given;
  // Inside a pod there is no kubeconfig, and nothing to pin.
  const Value config =
      config::parse_json(given.attempt({"config", "view", "--minify", "--output=json"}).out).value_or(Value());
  const Value& current = config["contexts"].item(0);
  if (current.is_null()) return given;
  const Value& own = current["context"]["namespace"];
  return {current["name"].text(), !given.name_space.empty() ? given.name_space
                                  : own.is_text()           ? own.text()
                                                            : "default"};
}

Diagnosis diagnose_kubectl() {
  using enum Diagnosis::State;
  if (!find_program("kubectl")) return {absent, "there is no kubectl on PATH", "install it to run jobs on Kubernetes"};
  const auto context = run_tool({.argv = {"kubectl", "config", "current-context"}}, {.timeout = Diagnosis::patience});
  if (context.exit_code == 0) return {ok, fmt::format("kubectl, with the context {}", trim(context.out))};
  return {warning, fmt::format("kubectl has no context: {}", trim(context.err)),
          "set KUBECONFIG, or run `kubectl config use-context NAME`"};
}

std::string as_list(const Value::List& objects) {
  // Not as a List, which kubectl would validate by itself, after downloading the cluster's whole schema.
  std::string text;
  for (const Value& object : objects) text += config::to_json(object) + "\n";
  return text;
}

bool is_refusal(const ToolResult& result) {
  constexpr std::array phrases{"(AlreadyExists)",
                               "(BadRequest)",
                               "(Forbidden)",
                               "(Invalid)",
                               "(NotFound)",
                               "(Unauthorized)",
                               "(RequestEntityTooLarge)",
                               " is invalid",
                               "denied the request",
                               "denied request",
                               "error validating data: ValidationError"};
  return says_any(result, phrases) || is_unknown_kind(result);
}

std::optional<Error> refusal_of_keys(const ToolResult& result) {
  if (!says_any(result, std::array{"(Unauthorized)", "asked for the client to provide credentials"}))
    return std::nullopt;
  return outside_error(Cause::credentials, "kubernetes.bad-keys",
                       fmt::format("the cluster refused the login: {}", trim(result.err)),
                       "renew your credentials, and check that `kubectl get pods` works");
}

std::string words_of(const ToolResult& result) {
  return replace_all(replace_all(trim(result.err), " when creating \"STDIN\"", ""), "): error: ", "): ");
}

Error refused(const ToolResult& result, std::string_view what) {
  if (auto error = refusal_of_keys(result)) return *error;
  const bool is_over_quota = result.err.contains("exceeded quota");
  const auto trouble = trouble_in(result.err, Seconds(0), 1);
  const Cause cause = trouble ? trouble->cause : is_over_quota ? Cause::no_room : Cause::job;
  return outside_error(cause, is_over_quota ? "kubernetes.quota" : "kubernetes.refused",
                       fmt::format("the cluster refused {}: {}", what, words_of(result)),
                       is_unknown_kind(result) ? "install its operator, or leave kubernetes.kind out"
                       : trouble               ? trouble->hint
                                               : "");
}

bool is_unknown_kind(const ToolResult& result) {
  return says_any(result, std::array{"no matches for kind", "doesn't have a resource type",
                                     "could not find the requested resource"});
}

std::string selector_of(const Strings& run_ids) {
  return fmt::format("--selector={} in ({})", run_label, join(run_ids, ","));
}

}  // namespace sortie::kubernetes
