#include "engines/kubernetes/claim.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include "core/base/files.hpp"
#include "core/base/random.hpp"
#include "core/bundle/archive.hpp"
#include "core/config/json.hpp"
#include "engines/kubernetes/internal.hpp"

namespace sortie::kubernetes {
namespace {

constexpr const char* make_script = R"sh(for place; do make_folder "./$place" 700; done)sh";

// Root gains nothing by seeing an upload that the script could not read.
constexpr const char* is_there_script = R"sh(
[ ! -d "./${1%/*}" ] || ls "./${1%/*}" >/dev/null
[ -d "./$1" ] || exit 0
[ -r "./$1" ] || { echo "another user has uploaded $1" >&2; exit 1; }
echo there
)sh";

// When two uploads race, the loser finds the folder filled and removes its own temporary copy.
// Root closes the folder above to other users: the kubelet mounts the place itself, for a script of any user.
constexpr const char* put_script = R"sh(
draft="./$1.$3"
trap 'rm -rf "$draft"' EXIT
make_folder "$draft"
if [ -n "$2" ]; then cat >"$draft/$2"; gzip -t "$draft/$2"; else tar -xzf - -C "$draft"; fi
chmod -R a+rX,go-w "$draft"
if [ "$(id -u)" = 0 ] && [ -O "${draft%/*}" ]; then chmod 700 "${draft%/*}"; elif [ -n "$4" ]; then chmod 700 "$draft"; fi
mv -T "$draft" "./$1" || [ -d "./$1" ]
)sh";

// A folder that cannot be read is an error, and not empty.
constexpr const char* holds_script = R"sh(
for place; do
  above="./$place"
  until [ -d "$above" ]; do above=${above%/*}; done
  names=$(ls -A "$above/")
  [ ! -d "./$place" ] || [ -z "$names" ] || echo there
done
)sh";

// An identical copy was left by an earlier launch that failed, and is accepted.
// A folder that is made above the copy, such as the new run's output, has the owner and mode of the original's.
constexpr const char* copy_script = R"sh(
if [ -d "./$2" ] && [ -n "$(ls -A "./$2/")" ]; then
  diff -rq "./$1/" "./$2/" >/dev/null 2>&1 || echo other
  exit 0
fi
draft="./$2.$3"
trap 'rm -rf "$draft"' EXIT
[ "$(id -u)" != 0 ] || owner=$(stat -c %u:%g "./$1/")
make_folder "${draft%/*}" "$(stat -c %a "./$1/..")"
cp -a "./$1/." "$draft"
mv -T "$draft" "./$2"
)sh";

constexpr const char* remove_script = R"sh(
place="./$1"
shift
for part; do rm -rf "$place/$part"; done
rmdir "$place/checkpoints" 2>/dev/null || true
rmdir "$place" "${place%/*}" 2>/dev/null || true
[ ! -d "$place/checkpoints" ] || echo there
)sh";

constexpr const char* describe_script = R"sh(
id -u
id -g
names=$(ls -A)
[ -n "$names" ] && [ "$names" != lost+found ] || echo empty
)sh";

}  // namespace

Claim::Claim(SavedPlan saved, const Value& job, Progress& progress, const TransferOptions& options)
    : saved_(std::move(saved)),
      node_(pod_of(job)),
      progress_(progress),
      options_(options),
      is_scripts_user_(!saved_.transfer_image || !security_setting(node_["spec"], "runAsUser").is_null()),
      pod_(std::in_place, saved_, node_, options, progress) {}

std::string Claim::identity(const SavedPlan& saved, const Value& job) {
  const Value spec = pod_of(job)["spec"];
  const Value& container = spec["containers"].item(0);
  return config::to_json(Value::list({spec["securityContext"], container["securityContext"],
                                      saved.transfer_image.value_or(container["image"].text())}));
}

bool Claim::take_over() {
  if (options_.as_root || options_.fs_group) return false;
  const Strings about = split(trim(pod_->shell().attempt(describe_script, {}).out), '\n');
  if (about.size() < 2 || about[0] == "0") return false;
  if (saved_.may_use_root) {
    options_.as_root = true;
    if (is_scripts_user_) owner_ = about[0] + ":" + about[1];
  } else if (about.back() == "empty" && !node_["spec"]["securityContext"].contains("fsGroup")) {
    // It changes the group of all that a claim holds.
    options_.fs_group = parse_integer(about[1]).value_or(0);
  } else {
    return false;
  }
  pod_.emplace(saved_, node_, options_, progress_);
  return true;
}

std::string Claim::insist(const std::function<ToolResult(const Shell&)>& step) {
  if (!pod_) pod_.emplace(saved_, node_, options_, progress_);
  ToolResult result = step(pod_->shell());
  const bool is_denied = result.err.contains("Permission denied") || result.err.contains("not permitted");
  if (result.exit_code != 0 && is_denied && take_over()) result = step(pod_->shell());
  if (result.exit_code == 0) return std::move(result.out);
  throw tool_error(saved_.kubectl.command({"exec", pod_->shell().pod}), result,
                   "the image needs sh, tar and gzip; the claim must have room, and kubernetes.storage.path must be "
                   "open to the pod's user");
}

std::string Claim::run(const std::string& script, const Strings& arguments, const ToolOptions& options) {
  return insist([&](const Shell& shell) {
    return shell.attempt(fmt::format("{}\nowner={}\n{}", make_folder_function, shell_word(owner_), script), arguments,
                         options);
  });
}

void Claim::make_folders(const Strings& places) { run(make_script, places); }

void Claim::put(const bundle::Manifest& manifest, const std::string& place, const std::string& archive_name) {
  if (!run(is_there_script, {place}).empty()) return;
  const TemporaryFolder folder;
  const fs::path archive = folder.path() / "upload.tar.gz";
  Descriptor file = Descriptor::open(archive, O_WRONLY | O_CREAT);
  bundle::send(manifest, [&](std::string_view bytes) { file.write(bytes); }, progress_);
  file.close();
  progress_.say("uploading " + human_bytes(fs::file_size(archive)) + " to " + place);
  run(put_script, {place, archive_name, random_word(10), is_scripts_user_ ? "private" : ""}, {.input_file = archive});
}

void Claim::get(const std::string& place, const Strings& parts, const fs::path& into) {
  insist([&](const Shell& shell) { return shell.download("./" + place, parts, into, progress_); });
}

bool Claim::holds_anything(const Strings& places) { return !run(holds_script, places).empty(); }

bool Claim::copy(const std::string& from, const std::string& to) {
  progress_.say("copying " + from + " to " + to);
  return run(copy_script, {from, to, random_word(10)}).empty();
}

bool Claim::remove(const std::string& place, const Strings& parts) {
  Strings arguments{place};
  arguments.append_range(parts);
  return !run(remove_script, arguments).empty();
}

}  // namespace sortie::kubernetes
