#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "core/base/encoding.hpp"
#include "core/base/random.hpp"
#include "core/config/json.hpp"
#include "engines/kubernetes/internal.hpp"
#include "engines/kubernetes/kinds.hpp"
#include "engines/kubernetes/kubectl.hpp"

namespace sortie::kubernetes {
namespace {

bool is_of_run(const Value& object, const SavedPlan& saved) {
  return object["metadata"]["labels"][run_label] == Value(saved.run);
}

Error name_taken(const Value& object) {
  return input_error({.code = "kubernetes.name-taken",
                      .key = "job_name",
                      .message = fmt::format("the namespace already has a {} named {}", object["kind"].text(),
                                             object["metadata"]["name"].text()),
                      .hint = "choose another name; or, if an ended run holds it, free it with `sortie clean RUN`"});
}

/// The objects' names and kinds, which is all that kubectl needs to find them.
Value::List names_of(const Value::List& objects) {
  Value::List names;
  for (const Value& object : objects) {
    names.push_back(Value::map({{"apiVersion", object["apiVersion"]},
                                {"kind", object["kind"]},
                                {"metadata", Value::map({{"name", object["metadata"]["name"]}})}}));
  }
  return names;
}

Value::List companions_in(const Value& plan) {
  return {plan["objects"].items().begin(), plan["objects"].items().end() - 1};
}

Value secret_data(const SavedPlan& saved, const Named<std::string>& secrets) {
  Value data = Value::map();
  for (const auto& [name, value] : secrets) data.set(name, to_base64(value));
  if (std::ranges::contains(saved.own_secrets, "SORTIE_CLUSTER_KEY"))
    data.set("SORTIE_CLUSTER_KEY", to_base64(random_word(32)));
  return data;
}

/// An object that an earlier sending has made counts as created.
std::optional<Error> create_once(const SavedPlan& saved, const Value::List& objects) {
  const Kubectl& kubectl = saved.kubectl;
  const ToolResult result = objects.empty() ? ToolResult() : kubectl.create(objects);
  if (result.exit_code == 0) return std::nullopt;
  if (!is_refusal(result)) throw tool_error(kubectl.command({"create"}), result);
  if (!result.err.contains("(AlreadyExists)")) return refused(result);

  const Strings get{"get", "--filename=-", "--ignore-not-found", "--output=json"};
  const Value found = config::parse_json(kubectl.call(get, {.input = as_list(names_of(objects))})).value_or(Value());
  const Value::List present = found.contains("items") ? found["items"].items()
                              : found.is_map()        ? Value::List(1, found)
                                                      : Value::List();
  for (const Value& object : present) {
    if (!is_of_run(object, saved)) return name_taken(object);
  }
  return present.size() == objects.size() ? std::nullopt : std::optional(refused(result));
}

/// Makes the job own its objects, so that deleting it deletes them. If patching is denied, `release` does that.
void give_to(const Value& job, const Value& plan) {
  const Value::List companions = companions_in(plan);
  if (companions.empty()) return;
  const Value owner = Value::map({{"apiVersion", job["apiVersion"]},
                                  {"kind", job["kind"]},
                                  {"name", job["metadata"]["name"]},
                                  {"uid", job["metadata"]["uid"]}});
  const Value patch = Value::map({{"metadata", Value::map({{"ownerReferences", Value::list({owner})}})}});
  const Kubectl kubectl = SavedPlan::of(plan).kubectl;
  const ToolResult result =
      kubectl.attempt({"patch", "--filename=-", "--type=merge", "--patch=" + config::to_json(patch)},
                      {.input = as_list(names_of(companions))});
  if (result.exit_code != 0 && !is_refusal(result)) throw tool_error(kubectl.command({"patch"}), result);
}

Value job_named(const SavedPlan& saved) { return saved.kubectl.get({saved.resource, saved.name}); }

int node_count(const Value& job) {
  std::int64_t count = 0;
  for (const auto& group : job["spec"]["pytorchReplicaSpecs"].entries())
    count += group.value.contains("replicas") ? group.value["replicas"].integer() : 1;
  for (const Value& group : job["spec"]["replicaSpecs"].items()) count += group["replicas"].integer();
  for (const Value& group : job["spec"]["replicatedJobs"].items()) count += pods_of_replicated_job(group);
  count += job["spec"]["trainer"]["numNodes"].integer();
  if (job["spec"]["completionMode"].text() == "Indexed") count = job["spec"]["completions"].integer();
  return static_cast<int>(std::max<std::int64_t>(count, 1));
}

}  // namespace

void require_free_name(const Plan& plan) {
  const auto saved = from_stored<SavedPlan>(plan.engine);
  const Kubectl& kubectl = saved.kubectl;
  const Strings get{"get", saved.resource, plan.name, "--ignore-not-found", "--output=json"};
  const ToolResult result = kubectl.attempt(get);
  if (is_unknown_kind(result) || refusal_of_keys(result)) throw refused(result);
  if (result.exit_code != 0)
    throw tool_error(kubectl.command(get), result, "check KUBECONFIG, kubernetes.context and kubernetes.namespace");
  if (const auto job = config::parse_json(result.out)) throw name_taken(*job);
}

Error refused(const Trouble& trouble) {
  return outside_error(trouble.cause, trouble.cause == Cause::quota ? "kubernetes.quota" : "kubernetes.refused",
                       "the namespace would refuse the job's pods: " + trouble.words, trouble.hint);
}

std::expected<Handle, Error> submit(const RunRef& run, const Named<std::string>& secrets) {
  const Value plan = run.plan();
  const auto saved = SavedPlan::of(plan);
  Value::List companions = companions_in(plan);
  for (Value& object : companions) {
    if (object["kind"].text() == "Secret") object.set("data", secret_data(saved, secrets));
  }
  if (auto refusal = create_once(saved, companions)) return std::unexpected(*refusal);
  if (auto refusal = create_once(saved, Value::List(1, plan["objects"].items().back())))
    return std::unexpected(*refusal);
  if (const Value job = job_named(saved); is_of_run(job, saved)) give_to(job, plan);
  return plan["engine"];
}

std::optional<FoundJob> look_up(const UnconfirmedRun& sought) {
  const Value plan = sought.run.plan();
  if (kept_end(sought.run)) return FoundJob{plan["engine"]};  // Sortie itself has deleted it
  const auto saved = SavedPlan::of(plan);
  const Value job = job_named(saved);
  if (!is_of_run(job, saved)) return std::nullopt;
  give_to(job, plan);
  return FoundJob{plan["engine"]};
}

std::optional<FoundJob> look_up(const ForeignName& sought) {
  const auto& [job, name] = sought;
  if (name.starts_with('-') || !is_made_of_alnum(name, "-.")) return std::nullopt;
  const Kubectl kubectl = Kubectl::pinned(settings_of(job));
  // A RayJob has a Job of its own name, and a TrainJob a JobSet, so those kinds come later.
  for (const auto& kind : kinds | std::views::reverse) {
    const Strings get{"get", std::string(kind.resource), name, "--ignore-not-found", "--output=json"};
    const ToolResult result = kubectl.attempt(get);
    if (result.exit_code != 0 && (kind.name == "Job" || !is_refusal(result)))
      throw tool_error(kubectl.command(get), result);
    const auto found = config::parse_json(result.out);
    if (!found) continue;
    const int nodes = node_count(*found);
    const Value handle = to_stored(SavedPlan{.kubectl = kubectl,
                                             .cluster = ClusterMark::of(kubectl),
                                             .resource = std::string(kind.resource),
                                             .name = name,
                                             .uid = (*found)["metadata"]["uid"].text(),
                                             .nodes = nodes});
    return FoundJob{.handle = handle, .engine = handle, .node_count = nodes};
  }
  return std::nullopt;
}

}  // namespace sortie::kubernetes
