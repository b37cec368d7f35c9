#include <algorithm>

#include "engines/kubernetes/internal.hpp"
#include "engines/kubernetes/kinds.hpp"

namespace sortie::kubernetes {
namespace {

constexpr const char* notes_folder = "/sortie/notes";

// Leaves its user's number for the container that follows as root.
constexpr const char* try_folders_script = R"sh(
echo "$(id -u):$(id -g)" >/sortie/notes/user
for place; do make_folder "./$place" 700 2>/dev/null; done
exit 0
)sh";

constexpr const char* give_folders_script = R"sh(
owner=$(cat /sortie/notes/user)
for place; do
  make_folder "./$place" 700 2>/dev/null && continue
  echo "neither the image's user nor root can make $place on the claim."
  echo "Set kubernetes.storage.path to a folder that the user ${owner%:*} can write."
  exit 3
done
)sh";

constexpr const char* require_folders_script = R"sh(
for place; do
  make_folder "./$place" 700 2>/dev/null && [ -w "./$place" ] && continue
  echo "the user $(id -u) cannot write to $place on the claim."
  echo "Set kubernetes.storage.path to a folder of that user's, or set securityContext.fsGroup in kubernetes.pod_patch."
  exit 3
done
)sh";

// The kubelet signals a sidecar once the training container has ended.
constexpr const char* watch_script = R"sh(
report() {
  for folder; do
    if ls -ARp "$folder" | grep -qv -e '/$' -e ':$' -e '^$'; then echo "$folder" >>/dev/termination-log; fi
  done
  exit 0
}
trap 'report "$@"' TERM
while :; do sleep 3600 & wait; done
)sh";

/// A container beside the training one, which runs `script` with the same rights.
Value helper(std::string_view name, const Value& training, const std::string& script, const Strings& arguments) {
  Strings command{"sh", "-c", script, "sh"};
  command.append_range(arguments);
  return Value::map({{"name", name},
                     {"image", training["image"]},
                     {"imagePullPolicy", training["imagePullPolicy"]},
                     {"command", literals(command)},
                     {"securityContext", training["securityContext"]},
                     {"terminationMessagePolicy", "FallbackToLogsOnError"}});
}

void fill_in(Value& target, std::string_view key, Value value) {
  if (!target.contains(key)) target.set(key, std::move(value));
}

/// What Pod Security's level `restricted` asks for, wherever the job does not say otherwise.
void restrict_pod(Value& spec) {
  fill_in(spec.slot("securityContext"), "runAsNonRoot", true);
  fill_in(spec.slot("securityContext"), "seccompProfile", Value::map({{"type", "RuntimeDefault"}}));
  for (const char* list : {"initContainers", "containers"}) {
    if (!spec.contains(list)) continue;
    for (Value& container : spec.slot(list).mutable_items()) {
      Value& security = container.slot("securityContext");
      // The two together are invalid, and that refusal would hide the namespace's own.
      if (!security["privileged"].boolean()) fill_in(security, "allowPrivilegeEscalation", false);
      fill_in(security.slot("capabilities"), "drop", Strings{"ALL"});
    }
  }
}

}  // namespace

std::vector<Value> folder_makers(const Layout& layout, const Value& training, Volumes& volumes) {
  Strings places;
  for (const auto& [folder, place] : layout.folders_on_the_claim()) places.push_back(place);
  if (places.empty()) return {};
  Value mounts = Value::list({volumes.mount_of_storage(claim_folder)});
  if (layout.may_use_root()) mounts.push(volumes.mount({.mount = notes_folder}));
  const auto maker = [&](std::string_view name, const char* script, bool any_image_will_do) {
    Value container = helper(name, training, std::string(make_folder_function) + script, places);
    if (any_image_will_do) container.set_if_given("image", layout.helper_image());
    container.set("workingDir", claim_folder);
    container.set("volumeMounts", mounts);
    return without_blanks(std::move(container));
  };
  if (!layout.may_use_root()) return {maker(folder_maker_name, require_folders_script, true)};
  // The image's user comes first, since a file server may take root for nobody.
  Value as_root = maker(folder_giver_name, give_folders_script, true);
  as_root.set("securityContext", Value::map({{"runAsUser", 0}}));
  return {maker(folder_maker_name, try_folders_script, layout.names_user()), as_root};
}

Value code_copier(const Layout& layout, const Value& training) {
  const std::string& code = layout.facts.folders.code;
  const std::string copy = "/sortie/copy";
  Value copier = helper("sortie-code", training, R"sh([ ! -d "$1" ] || cp -RP "$1/." "$2")sh", {code, copy});
  for (const Value& mount : training["volumeMounts"].items()) {
    if (mount["mountPath"].text() == code) copier.slot("volumeMounts").push(mount).set("mountPath", copy);
  }
  return without_blanks(std::move(copier));
}

Value loss_watcher(const Layout& layout, const Value& training) {
  const Strings folders = layout.watched_folders();
  Value watcher = helper(watcher_name, training, watch_script, folders);
  watcher.set_if_given("image", layout.helper_image());
  watcher.set("restartPolicy", "Always");
  const Value little = Value::map({{"cpu", "100m"}, {"memory", "128Mi"}});
  watcher.set("resources", Value::map({{"requests", little}, {"limits", little}}));
  for (const Value& mount : training["volumeMounts"].items()) {
    const auto lies_on_it = [&](const std::string& folder) { return lies_in(folder, mount["mountPath"].text()); };
    if (std::ranges::any_of(folders, lies_on_it)) watcher.slot("volumeMounts").push(mount);
  }
  return without_blanks(std::move(watcher));
}

Value without_devices(const Value& resources) {
  Value kept = Value::map();
  for (const auto& side : resources.entries()) {
    for (const auto& amount : side.value.entries()) {
      if (is_divisible(amount.key)) kept.slot(side.key).set(amount);
    }
  }
  return kept;
}

void suit_to_site(Value& spec, const Layout& layout) {
  if (layout.is_restricted()) restrict_pod(spec);
  const Value resources = without_devices(spec["containers"].item(0)["resources"]);
  if (!spec.contains("initContainers") || resources.size() == 0) return;
  // A quota may demand them of every container. Unlike a sidecar's, an init container's do not add to the pod's total.
  for (Value& container : spec.slot("initContainers").mutable_items()) {
    if (!container.contains("restartPolicy")) fill_in(container, "resources", resources);
  }
}

void give_volumes_to(Value& spec, std::int64_t group) {
  fill_in(spec.slot("securityContext"), "fsGroup", group);
  fill_in(spec.slot("securityContext"), "fsGroupChangePolicy", "OnRootMismatch");
}

}  // namespace sortie::kubernetes
