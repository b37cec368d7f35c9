#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "core/base/encoding.hpp"
#include "core/base/random.hpp"
#include "core/config/json.hpp"
#include "core/config/path.hpp"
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

Error refused(const ToolResult& result) {
  if (auto error = refusal_of_keys(result)) return *error;
  const bool is_over_quota = result.err.contains("exceeded quota");
  return outside_error(
      is_over_quota ? Cause::quota : Cause::job, is_over_quota ? "kubernetes.quota" : "kubernetes.refused",
      fmt::format("the cluster refused the job: {}", replace_all(trim(result.err), " when creating \"STDIN\"", "")),
      is_unknown_kind(result) ? "install its operator, or leave kubernetes.kind out" : "");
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
  if (job["spec"]["completionMode"].text() == "Indexed") count = job["spec"]["completions"].integer();
  return static_cast<int>(std::max<std::int64_t>(count, 1));
}

/// The API server accepts a pod that names what does not exist, and the pod then waits for ever.
void look_for_references(const Job& job, const Kubectl& kubectl, Findings& findings) {
  const auto look = [&](const std::string& key, const char* resource, const std::optional<std::string>& name) {
    if (!name) return;
    const ToolResult result = kubectl.attempt({"get", resource, *name, "--output=name"});
    if (result.exit_code == 0) return;
    if (result.err.contains("(NotFound)")) {
      findings.push_back({Severity::error, "kubernetes.not-found", key,
                          fmt::format("there is no {} named {}", resource, *name),
                          "check its name, and the namespace"});
    } else {
      findings.push_back({Severity::note, "kubernetes.not-checked", key,
                          fmt::format("could not look for {}: {}", *name, trim(result.err))});
    }
  };
  const Settings settings = settings_of(job);
  look("kubernetes.service_account", "serviceaccount", settings.service_account);
  look("kubernetes.priority_class", "priorityclass", settings.priority_class);
  look("kubernetes.queue", "localqueue", settings.queue);
  if (settings.storage) look("kubernetes.storage.claim", "persistentvolumeclaim", settings.storage->claim);
  for (std::size_t index = 0; index < settings.volumes.size(); ++index) {
    look(config::item_key("kubernetes.volumes", index) + ".claim", "persistentvolumeclaim",
         settings.volumes[index].claim);
  }
  for (const auto& [name, channel] : job.inputs)
    look(job::key_of_channel(job, name), "persistentvolumeclaim", channel.claim);
  for (const auto& [name, secret] : job.secrets) {
    if (secret.kubernetes && !secret.optional)
      look("secrets." + name, "secret", secret.kubernetes->substr(0, secret.kubernetes->find('/')));
  }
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
  // A RayJob has a Job of its own name, so that kind comes last.
  for (const auto& kind : kinds | std::views::reverse) {
    const Strings get{"get", std::string(kind.resource), name, "--ignore-not-found", "--output=json"};
    const ToolResult result = kubectl.attempt(get);
    if (result.exit_code != 0 && (kind.name == "Job" || !is_refusal(result)))
      throw tool_error(kubectl.command(get), result);
    const auto found = config::parse_json(result.out);
    if (!found) continue;
    const int nodes = node_count(*found);
    const Value handle = to_stored(SavedPlan{.kubectl = kubectl,
                                             .resource = std::string(kind.resource),
                                             .name = name,
                                             .uid = (*found)["metadata"]["uid"].text(),
                                             .nodes = nodes});
    return FoundJob{.handle = handle, .engine = handle, .node_count = nodes};
  }
  return std::nullopt;
}

void verify(const Job& job, const Plan& plan, Findings& findings) {
  const Kubectl kubectl = from_stored<SavedPlan>(plan.engine).kubectl;
  const ToolResult result = kubectl.create(plan.sent["objects"].items(), {"--dry-run=server"});
  if (result.exit_code != 0 && !is_refusal(result))
    throw tool_error(kubectl.command({"create"}), result, "check KUBECONFIG and kubernetes.context");
  if (result.exit_code != 0) {
    Finding finding = refused(result).findings().front();
    finding.key = "kubernetes";
    findings.push_back(std::move(finding));
  }
  look_for_references(job, kubectl, findings);
}

}  // namespace sortie::kubernetes
