#include "engines/kubernetes/transfer_pod.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>

#include "core/base/files.hpp"
#include "core/base/interrupt.hpp"
#include "core/base/random.hpp"
#include "core/bundle/archive.hpp"
#include "engines/kubernetes/internal.hpp"
#include "engines/kubernetes/kinds.hpp"

namespace sortie::kubernetes {
namespace {

// A pod that a killed Sortie leaves behind ends by itself after this.
constexpr std::chrono::hours longest_transfer{12};
// Training images take long to pull.
constexpr std::chrono::minutes longest_start{20};
constexpr Seconds longest_obstacle{120};

constexpr const char* download_script = R"sh(
[ -d "$1" ] || exit 0
cd "$1"
shift
for part; do shift; [ ! -e "$part" ] || set -- "$@" "$part"; done
[ $# = 0 ] || tar -cf - "$@"
)sh";

/// Whether all that GNU's or busybox's tar complains of is files that came, went or changed while it read.
bool only_met_changes(const ToolResult& result) {
  constexpr std::array phrases{"changed as we read", "removed before we read", "No such file", "previous errors",
                               "command terminated with exit code"};
  const auto is_harmless = [&](const std::string& line) {
    return std::ranges::any_of(phrases, [&](const char* phrase) { return line.contains(phrase); });
  };
  const Strings lines = split(trim(result.err), '\n');
  return result.err.contains("tar: ") && std::ranges::all_of(lines, is_harmless);
}

Value transfer_manifest(const SavedPlan& saved, const Value& node, const TransferOptions& options) {
  const Value& training = node["spec"]["containers"].item(0);
  Value security = training["securityContext"];
  security.erase("privileged");
  const Value resources = Value::map({{"requests", Value::map({{"cpu", "100m"}, {"memory", "128Mi"}})},
                                      {"limits", Value::map({{"cpu", "1"}, {"memory", "512Mi"}})}});
  const Value container = Value::map({
      {"name", "transfer"},
      {"image", saved.transfer_image ? Value(saved.transfer_image) : training["image"]},
      {"imagePullPolicy", training["imagePullPolicy"]},
      // As the first process, `sleep` would ignore SIGTERM, and the pod's removal would wait for SIGKILL.
      {"command",
       Strings{"sh", "-c", "trap 'exit 0' TERM; sleep $0 & wait", std::to_string(Seconds(longest_transfer).count())}},
      {"workingDir", claim_folder},
      {"resources", resources},
      {"securityContext", options.as_root ? Value::map({{"runAsUser", 0}}) : security},
      {"volumeMounts", Value::list({Value::map({{"name", "claim"}, {"mountPath", claim_folder}})})},
  });
  const Value volume =
      Value::map({{"name", "claim"}, {"persistentVolumeClaim", Value::map({{"claimName", saved.claim}})}});
  Value spec = Value::map({{"restartPolicy", "Never"},
                           {"terminationGracePeriodSeconds", 1},
                           {"containers", Value::list({without_blanks(container)})},
                           {"volumes", Value::list({volume})}});
  for (const char* field : {"serviceAccountName", "imagePullSecrets", "tolerations", "securityContext"})
    spec.set_if_given(field, node["spec"][field]);
  if (options.fs_group) give_volumes_to(spec, *options.fs_group);
  // A site's policy may demand the job's labels of every pod. With Kueue's, this one would wait in the queue.
  Value labels = Value::map({{run_label, saved.run}, {transfer_label, "true"}, {istio_label, "false"}});
  for (const auto& label : node["metadata"]["labels"].entries()) {
    if (!labels.contains(label.key) && !label.key.starts_with("kueue.")) labels.set(label);
  }
  return Value::map(
      {{"apiVersion", "v1"}, {"kind", "Pod"}, {"metadata", Value::map({{"labels", labels}})}, {"spec", spec}});
}

}  // namespace

ToolResult Shell::attempt(const std::string& script, const Strings& arguments, ToolOptions options) const {
  Strings exec{"exec", pod, "--container=" + container};
  if (!options.input_file.empty()) exec.emplace_back("--stdin");
  exec.append_range(Strings{"--", "sh", "-ec", "export LC_ALL=C; " + script, "sh"});
  exec.append_range(arguments);
  options.timeout = longest_transfer;
  return kubectl.attempt(exec, options);
}

ToolResult Shell::download(const std::string& folder, const Strings& parts, const fs::path& into,
                           Progress& progress) const {
  // Beside the results, where there must be room for them anyway.
  const TemporaryFolder scratch(into);
  const fs::path archive = scratch.path() / "download.tar";
  Descriptor file = Descriptor::open(archive, O_WRONLY | O_CREAT);
  Strings arguments{folder};
  arguments.append_range(parts);
  ToolResult result =
      attempt(download_script, arguments, {.on_output = [&](std::string_view bytes) { file.write(bytes); }});
  file.close();
  if (result.exit_code != 0 && !only_met_changes(result)) return result;
  Findings skipped;
  if (fs::file_size(archive) > 0) bundle::unpack(archive, into, skipped);
  for (const Finding& finding : skipped) progress.say(finding.message);
  return {};
}

TransferPod::TransferPod(const SavedPlan& saved, const Value& node, const TransferOptions& options, Progress& progress)
    : shell_{saved.kubectl, "sortie-transfer-" + random_word(10), "transfer"}, progress_(progress) {
  progress.say("starting a pod to reach the claim " + *saved.claim + (options.as_root ? " as root" : ""));
  try {
    create(transfer_manifest(saved, node, options), node, options.waits_for_quota);
    wait_until_running();
  } catch (...) {
    acknowledge_interrupt();
    remove();
    throw;
  }
}

TransferPod::~TransferPod() { remove(); }

void TransferPod::create(Value pod, const Value& node, bool waits_for_quota) const {
  pod.slot("metadata").set("name", shell_.pod);
  // A LimitRange or a small quota may refuse the usual size. It admits the job's own.
  Value like_the_job = pod;
  like_the_job.slot("spec")
      .slot("containers")
      .mutable_items()
      .front()
      .set("resources", without_devices(node["spec"]["containers"].item(0)["resources"]));
  const Time deadline = now() + longest_start;
  for (bool is_first = true;; is_first = false) {
    std::optional<ToolResult> refusal;
    bool is_full = false;
    for (const Value& each : {pod, like_the_job}) {
      ToolResult result = shell_.kubectl.create(Value::List(1, each));
      if (result.exit_code == 0) return;
      if (!is_refusal(result)) throw tool_error(shell_.kubectl.command({"create"}), result);
      const bool may_fit = result.err.contains("exceeded quota") && !trouble_in(result.err, Seconds(0), 1);
      if (!refusal || may_fit) refusal = std::move(result);
      is_full = is_full || may_fit;
    }
    if (!is_full || !waits_for_quota || now() > deadline) throw refused(*refusal, "the pod that reaches the claim");
    if (is_first) progress_.say("waiting for room: " + words_of(*refusal));
    pause_for(Seconds(3));
  }
}

void TransferPod::remove() const noexcept {
  try {
    shell_.kubectl.call({"delete", "pod", shell_.pod, "--ignore-not-found", "--timeout=30s"});
  } catch (...) {
    progress_.say("could not delete the pod that reached the claim: it has the label sortie/transfer");
  }
}

void TransferPod::wait_until_running() const {
  const Time start = now();
  std::string said;
  for (Milliseconds pause(250);; pause = std::min<Milliseconds>(pause * 3 / 2, Seconds(2))) {
    pause_for(pause);
    const Value pod = shell_.kubectl.get({"pod", shell_.pod});
    if (pod["status"]["phase"].text() == "Running") return;
    const std::string obstacle = obstacle_of(pod).value_or(Status()).reason;
    const auto trouble = trouble_in(obstacle, Seconds::max(), 1);
    if (!trouble && !obstacle.empty() && std::exchange(said, obstacle) != obstacle) progress_.say(obstacle);
    if (trouble || pod.is_null() || is_finished(pod) ||
        now() - start > (obstacle.empty() ? Seconds(longest_start) : longest_obstacle)) {
      throw outside_error(
          "kubernetes.claim-unreachable", "the pod that reaches the claim did not start. " + obstacle,
          trouble ? trouble->hint
                  : "check kubernetes.storage; kubernetes.transfer_image can name a small image with sh and tar");
    }
  }
}

}  // namespace sortie::kubernetes
