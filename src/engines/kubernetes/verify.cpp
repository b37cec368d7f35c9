#include <fmt/format.h>

#include <algorithm>

#include "core/config/path.hpp"
#include "engines/kubernetes/internal.hpp"
#include "engines/kubernetes/kinds.hpp"

namespace sortie::kubernetes {
namespace {

/// The API server accepts a pod that names what does not exist, and the pod then waits.
void look_for_references(const Layout& layout, const Value& workload, const Kubectl& kubectl, Findings& findings) {
  const auto look = [&](const std::string& key, const std::string& resource, const std::optional<std::string>& name) {
    if (!name) return;
    const ToolResult result = kubectl.attempt({"get", resource, "--output=name", "--", *name});
    if (result.exit_code == 0) return;
    if (result.err.contains("(NotFound)")) {
      findings.push_back({Severity::error, "kubernetes.not-found", key,
                          fmt::format("there is no {} named {}", resource, *name),
                          fmt::format("check its name, and the namespace, with `kubectl get {}`", resource)});
    } else {
      findings.push_back({Severity::note, "kubernetes.not-checked", key,
                          fmt::format("could not look for {}: {}", *name, trim(result.err))});
    }
  };
  const Settings& settings = layout.settings;
  look("kubernetes.service_account", "serviceaccount", settings.service_account);
  look("kubernetes.priority_class", "priorityclass", settings.priority_class);
  look("kubernetes.queue", "localqueue", settings.queue);
  if (const Value& runtime = workload["spec"]["runtimeRef"]; runtime.is_map()) {
    look("kubernetes.runtime", runtime.contains("kind") ? lower(runtime["kind"].text()) : "clustertrainingruntime",
         runtime["name"].text());
  }
  if (settings.storage) look("kubernetes.storage.claim", "persistentvolumeclaim", settings.storage->claim);
  for (std::size_t index = 0; index < settings.volumes.size(); ++index) {
    look(config::item_key("kubernetes.volumes", index) + ".claim", "persistentvolumeclaim",
         settings.volumes[index].claim);
  }
  for (const auto& [name, channel] : layout.job.inputs)
    look(job::key_of_channel(layout.job, name), "persistentvolumeclaim", channel.claim);
  for (const auto& [name, secret] : layout.job.secrets) {
    if (secret.kubernetes && !secret.optional)
      look("secrets." + name, "secret", secret.kubernetes->substr(0, secret.kubernetes->find('/')));
  }
}

void look_at_storage(const SavedPlan& saved, Findings& findings) {
  if (!saved.claim || saved.nodes == 1) return;
  const Strings modes = saved.kubectl.peek("pvc/" + *saved.claim)["spec"]["accessModes"].texts();
  if (modes.empty() || std::ranges::contains(modes, "ReadWriteMany")) return;
  findings.push_back(
      {Severity::warning, "kubernetes.claim-not-shared", "kubernetes.storage.claim",
       fmt::format("{} is {}, so pods on a second machine would wait for it", *saved.claim, modes.front()),
       "use a ReadWriteMany claim, or an S3 prefix"});
}

/// It compares with whole machines, whatever runs on them now.
void look_at_machines(const Kubectl& kubectl, const Value& pod, Findings& findings) {
  const Value machines = kubectl.peek("nodes")["items"];
  if (machines.size() == 0) return;
  for (const auto& request : training_container_in(pod["spec"])["resources"]["requests"].entries()) {
    const auto has_enough = [&](const Value& machine) {
      const Value& amount = machine["status"]["allocatable"][request.key];
      return fits(request.value.text(), 1, amount.is_text() ? amount.text() : "0");
    };
    if (std::ranges::any_of(machines.items(), has_enough)) continue;
    findings.push_back({Severity::warning, "kubernetes.no-machine", "kubernetes.resources",
                        fmt::format("no machine of the cluster has {} of {}", request.value.text(), request.key),
                        "the job waits until the cluster adds one; or ask for less"});
  }
}

struct Right {
  Severity severity;
  Strings request;  ///< as `kubectl auth can-i` takes it
  std::string purpose;
};

/// The dry run has tried those to create the job's objects.
void look_for_rights(const SavedPlan& saved, Findings& findings) {
  std::vector<Right> rights{{Severity::error, {"list", saved.resource}, "follow the job"},
                            {Severity::error, {"list", "pods"}, "follow the job"},
                            {Severity::error, {"get", "pods", "--subresource=log"}, "read the job's log"},
                            {Severity::error, {"delete", saved.resource}, "stop the job"},
                            {Severity::error, {"delete", "pods"}, "stop the job"},
                            {Severity::warning, {"list", "events"}, "tell why the job gets no pods"}};
  if (saved.gang) rights.push_back({Severity::warning, {"patch", "pods"}, "keep the last lines of a stopped job"});
  if (saved.claim) {
    rights.push_back({Severity::error, {"create", "pods"}, "reach the claim"});
    rights.push_back({Severity::error, {"create", "pods", "--subresource=exec"}, "reach the claim"});
  }
  for (const auto& [severity, request, purpose] : rights) {
    Strings ask{"auth", "can-i"};
    ask.append_range(request);
    if (!saved.kubectl.attempt(ask).out.starts_with("no")) continue;
    const std::string right = replace_all(join(request, " "), " --subresource=", "/");
    findings.push_back({severity, "kubernetes.no-right", "kubernetes",
                        fmt::format("you may not {} here, which Sortie needs to {}", right, purpose),
                        "ask the cluster's administrator for a Role with it"});
  }
}

void report_admission(const Admission& admission, Findings& findings) {
  if (const auto& trouble = admission.trouble) {
    Finding finding = refused(*trouble).findings().front();
    finding.key = "kubernetes";
    findings.push_back(std::move(finding));
  } else if (admission.words.contains("exceeded quota")) {
    findings.push_back(
        {Severity::note, "kubernetes.quota-full", "kubernetes", "the job would wait for quota: " + admission.words});
  } else if (!admission.words.empty()) {
    findings.push_back({Severity::warning, "kubernetes.pod-refused", "kubernetes",
                        "the namespace refuses a pod like the job's: " + admission.words,
                        "the job fails unless its own pods are treated otherwise"});
  }
}

}  // namespace

void verify(const Layout& layout, const Plan& plan, Findings& findings) {
  const auto saved = from_stored<SavedPlan>(plan.engine);
  const Kubectl& kubectl = saved.kubectl;
  const ToolResult result = kubectl.create(plan.sent["objects"].items(), {"--dry-run=server"});
  if (result.exit_code != 0 && !is_refusal(result))
    throw tool_error(kubectl.command({"create"}), result, "check KUBECONFIG and kubernetes.context");
  if (result.exit_code != 0) {
    Finding finding = refused(result).findings().front();
    finding.key = "kubernetes";
    findings.push_back(std::move(finding));
  }
  report_admission(try_pods(layout, plan), findings);
  look_for_references(layout, plan.sent["objects"].items().back(), kubectl, findings);
  look_at_storage(saved, findings);
  look_at_machines(kubectl, pod_of(plan.sent["objects"].items().back()), findings);
  if (!is_unknown_kind(result)) look_for_rights(saved, findings);
}

}  // namespace sortie::kubernetes
