#include "engines/kubernetes/claim.hpp"

#include <fcntl.h>

#include <algorithm>

#include "core/base/files.hpp"
#include "core/base/interrupt.hpp"
#include "core/base/random.hpp"
#include "core/bundle/archive.hpp"
#include "core/config/json.hpp"
#include "engines/kubernetes/internal.hpp"
#include "engines/kubernetes/kinds.hpp"

namespace sortie::kubernetes {
namespace {

// A pod that a killed Sortie leaves behind ends by itself after this.
constexpr std::chrono::hours longest_transfer{12};
// Training images take long to pull.
constexpr std::chrono::minutes longest_start{20};
constexpr Seconds longest_obstacle{120};

// When two uploads race, the loser finds the folder filled and removes its own temporary copy.
// Root closes the folder above to other users: the kubelet mounts the place itself, for a script of any user.
constexpr const char* put_script = R"sh(
draft="./$1.$3"
trap 'rm -rf "$draft"' EXIT
mkdir -p "$draft"
if [ -n "$2" ]; then cat >"$draft/$2"; gzip -t "$draft/$2"; else tar -xzf - -C "$draft"; fi
chmod -R a+rX "$draft"
if [ "$(id -u)" = 0 ] && [ -O "${draft%/*}" ]; then chmod 700 "${draft%/*}"; elif [ -n "$4" ]; then chmod 700 "$draft"; fi
mv -T "$draft" "./$1" || [ -d "./$1" ]
)sh";

// A folder that cannot be read is an error, and not empty.
constexpr const char* holds_script = R"sh(
for place; do
  [ -d "./$place" ] || continue
  names=$(ls -A "./$place/")
  [ -z "$names" ] || echo there
done
)sh";

// An identical copy was left by an earlier launch that failed, and is accepted.
constexpr const char* copy_script = R"sh(
if [ -d "./$2" ] && [ -n "$(ls -A "./$2/")" ]; then
  diff -rq "./$1/" "./$2/" >/dev/null 2>&1 || echo other
  exit 0
fi
draft="./$2.$3"
trap 'rm -rf "$draft"' EXIT
mkdir -p "${draft%/*}"
cp -a "./$1/." "$draft"
mv -T "$draft" "./$2"
)sh";

constexpr const char* remove_script = R"sh(
place="./$1"
shift
for part; do rm -rf "$place/$part"; done
rmdir "$place/checkpoints" 2>/dev/null || true
rmdir "$place" "${place%/*}" 2>/dev/null || true
[ ! -d "$place" ] || echo there
)sh";

/// The first pod template of a node inside a job's object.
const Value* node_pod_in(const Value& value) {
  if (value["template"]["spec"].contains("containers")) return &value["template"]["spec"];
  for (const auto& entry : value.entries()) {
    if (const Value* found = node_pod_in(entry.value)) return found;
  }
  return value.is_list() ? node_pod_in(value.item(0)) : nullptr;
}

Value transfer_pod(const SavedPlan& saved, const Value& job, const std::string& name) {
  const Value* found = node_pod_in(job);
  const Value node = found != nullptr ? *found : Value();
  const Value& training = node["containers"].item(0);
  const auto lifetime = Seconds(longest_transfer).count();
  Value security = training["securityContext"];
  security.erase("privileged");
  const Value container = Value::map({
      {"name", "transfer"},
      {"image", saved.transfer_image ? Value(saved.transfer_image) : training["image"]},
      {"imagePullPolicy", training["imagePullPolicy"]},
      {"command", Strings{"sleep", std::to_string(lifetime)}},
      {"workingDir", "/claim"},
      {"resources", Value::map({{"requests", Value::map({{"cpu", "100m"}, {"memory", "128Mi"}})}})},
      {"securityContext", security},
      {"volumeMounts", Value::list({Value::map({{"name", "claim"}, {"mountPath", "/claim"}})})},
  });
  const Value volume =
      Value::map({{"name", "claim"}, {"persistentVolumeClaim", Value::map({{"claimName", saved.claim}})}});
  Value spec = Value::map({{"restartPolicy", "Never"},
                           {"terminationGracePeriodSeconds", 1},
                           {"containers", Value::list({without_blanks(container)})},
                           {"volumes", Value::list({volume})}});
  for (const char* field : {"serviceAccountName", "imagePullSecrets", "tolerations", "securityContext"})
    spec.set_if_given(field, node[field]);
  const Value labels = Value::map({{run_label, saved.run}, {transfer_label, "true"}});
  return Value::map({{"apiVersion", "v1"},
                     {"kind", "Pod"},
                     {"metadata", Value::map({{"name", name}, {"labels", labels}})},
                     {"spec", spec}});
}

bool names_its_user(const Value& job) {
  const Value* node = node_pod_in(job);
  return node != nullptr && ((*node)["securityContext"].contains("runAsUser") ||
                             (*node)["containers"].item(0)["securityContext"].contains("runAsUser"));
}

}  // namespace

Claim::Claim(const SavedPlan& saved, const Value& job, Progress& progress)
    : kubectl_(saved.kubectl),
      pod_("sortie-transfer-" + random_word(10)),
      is_scripts_user_(!saved.transfer_image || names_its_user(job)),
      progress_(progress) {
  progress.say("starting a pod to reach the claim " + *saved.claim);
  try {
    const ToolResult result = kubectl_.create(Value::List(1, transfer_pod(saved, job, pod_)));
    if (result.exit_code != 0) throw tool_error(kubectl_.command({"create"}), result);
    wait_until_running();
  } catch (...) {
    acknowledge_interrupt();
    remove_pod();
    throw;
  }
}

std::string Claim::identity(const SavedPlan& saved, const Value& job) {
  const Value spec = transfer_pod(saved, job, "")["spec"];
  const Value& container = spec["containers"].item(0);
  return config::to_json(Value::list({spec["securityContext"], container["securityContext"], container["image"]}));
}

Claim::~Claim() { remove_pod(); }

void Claim::remove_pod() const noexcept {
  try {
    kubectl_.call({"delete", "pod", pod_, "--ignore-not-found", "--timeout=30s"});
  } catch (...) {
    progress_.say("could not delete the pod that reached the claim: it has the label sortie/transfer");
  }
}

void Claim::wait_until_running() const {
  const Time start = now();
  std::string said;
  for (Milliseconds pause(250);; pause = std::min<Milliseconds>(pause * 2, Seconds(2))) {
    pause_for(pause);
    const Value pod = kubectl_.get({"pod", pod_});
    if (pod["status"]["phase"].text() == "Running") return;
    const std::string obstacle = status_of({.pods = Value::List(1, pod)}, {}, now()).reason;
    if (!obstacle.empty() && std::exchange(said, obstacle) != obstacle) progress_.say(obstacle);
    const bool is_hopeless = pod.is_null() || is_finished(pod) || obstacle.contains("not found");
    if (is_hopeless || now() - start > (obstacle.empty() ? Seconds(longest_start) : longest_obstacle)) {
      throw outside_error("kubernetes.claim-unreachable", "the pod that reaches the claim did not start. " + obstacle,
                          "check kubernetes.storage; kubernetes.transfer_image can name a small image with sh and tar");
    }
  }
}

std::string Claim::run(const std::string& script, const Strings& arguments, ToolOptions options) const {
  Strings exec{"exec", pod_, "--container=transfer"};
  if (!options.input_file.empty()) exec.emplace_back("--stdin");
  exec.append_range(Strings{"--", "sh", "-ec", script, "sh"});
  exec.append_range(arguments);
  options.timeout = longest_transfer;
  ToolResult result = kubectl_.attempt(exec, options);
  if (result.exit_code != 0)
    throw tool_error(kubectl_.command({"exec", pod_}), result,
                     "the image needs sh, tar and gzip; the claim must have room, and kubernetes.storage.path must be "
                     "open to the pod's user");
  return std::move(result.out);
}

void Claim::put(const bundle::Manifest& manifest, const std::string& place, const std::string& archive_name) const {
  if (!run(R"sh([ -d "./$1" ] || exit 0; ls "./$1" >/dev/null; echo there)sh", {place}).empty()) return;
  const TemporaryFolder folder;
  const fs::path archive = folder.path() / "upload.tar.gz";
  Descriptor file = Descriptor::open(archive, O_WRONLY | O_CREAT);
  bundle::send(manifest, [&](std::string_view bytes) { file.write(bytes); }, progress_);
  file.close();
  progress_.say("uploading " + human_bytes(fs::file_size(archive)) + " to " + place);
  run(put_script, {place, archive_name, pod_, is_scripts_user_ ? "private" : ""}, {.input_file = archive});
}

void Claim::get_results(const std::string& place, const fs::path& into) const {
  // Beside the results, where there must be room for them anyway.
  const TemporaryFolder folder(into);
  const fs::path archive = folder.path() / "results.tar";
  Descriptor file = Descriptor::open(archive, O_WRONLY | O_CREAT);
  run(R"sh(mkdir -p "./$1/model" "./$1/output"; cd "./$1"; tar -cf - model output)sh", {place},
      {.on_output = [&](std::string_view bytes) { file.write(bytes); }});
  file.close();
  Findings skipped;
  bundle::unpack(archive, into, skipped);
  for (const Finding& finding : skipped) progress_.say(finding.message);
}

bool Claim::holds_anything(const Strings& places) const { return !run(holds_script, places).empty(); }

bool Claim::copy(const std::string& from, const std::string& to) const {
  progress_.say("copying " + from + " to " + to);
  return run(copy_script, {from, to, pod_}).empty();
}

bool Claim::remove(const std::string& place, const Strings& parts) const {
  Strings arguments{place};
  arguments.append_range(parts);
  return !run(remove_script, arguments).empty();
}

}  // namespace sortie::kubernetes
