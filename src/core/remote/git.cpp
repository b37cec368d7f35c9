#include "core/remote/git.hpp"

#include <fmt/format.h>
#include <sys/time.h>

#include <map>

#include "core/base/cache.hpp"
#include "core/base/digest.hpp"
#include "core/base/files.hpp"
#include "core/base/tool.hpp"

namespace sortie::remote {
namespace {

constexpr std::chrono::minutes longest_fetch{30};
constexpr std::size_t shortest_whole_commit = 40;

fs::path git_cache() { return cache_folder(Cache::git); }

fs::path folder_of(const Repository& repository, const std::string& commit) {
  std::string content = repository.address;
  for (const auto& path : repository.with_submodules) content += "\n" + path;
  // Installing git-lfs must bring the files that were pointers without it.
  if (!repository.with_submodules.empty() && find_program("git-lfs")) content += "\n/lfs";
  return git_cache() / fmt::format("{}-{}", digest_of(content), commit);
}

/// Holds the commit that the ref or the short commit named, or nothing when there was none.
fs::path record_of(const Repository& repository) {
  return git_cache() /
         (digest_of(fmt::format("{}\n{}\n{}", repository.address, repository.ref, repository.commit)) + ".commit");
}

bool is_commit(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::optional<std::string> known_commit(const Repository& repository) {
  if (repository.commit.size() >= shortest_whole_commit && is_commit(repository.commit)) return repository.commit;
  if (repository.follows_ref && !is_commit(repository.commit)) return std::nullopt;
  return read_file_if_present(record_of(repository));
}

std::optional<Checkout> cached_at(const Repository& repository, const std::string& commit) {
  const fs::path folder = folder_of(repository, commit);
  if (!is_commit(commit) || !fs::is_directory(folder)) return std::nullopt;
  ::utimes(folder.c_str(), nullptr);  // so that cleaning spares what is in use
  return Checkout{folder, commit};
}

// A bundle follows such links, so someone else's repository could send this machine's files along.
void remove_outward_links(const fs::path& tree) {
  const fs::path top = fs::canonical(tree);
  std::vector<fs::path> outward;
  for (const auto& entry : fs::recursive_directory_iterator(top)) {
    if (!entry.is_symlink()) continue;
    std::error_code broken;
    const fs::path inside = fs::canonical(entry.path(), broken).lexically_relative(top);
    if (broken || fs::read_symlink(entry.path()).is_absolute() || *inside.begin() == "..")
      outward.push_back(entry.path());
  }
  for (const auto& link : outward) fs::remove(link);
}

/// A submodule's address, which may be relative to that of its parent as if that were a folder.
std::string submodule_address(std::string parent, std::string_view written) {
  if (!written.starts_with("./") && !written.starts_with("../")) return std::string(written);
  while (parent.ends_with('/')) parent.pop_back();
  char separator = '/';
  for (; written.starts_with("./") || written.starts_with("../"); written.remove_prefix(written.find('/') + 1)) {
    const auto last = parent.find_last_of("/:");
    if (written.starts_with("./") || last == std::string::npos) continue;
    separator = parent[last];
    parent.resize(last);
  }
  return (parent + separator).append(written);
}

/// Those of `paths` that bear on the submodule at `path`, as seen from its top.
Strings paths_within(const std::string& path, const Strings& paths) {
  Strings within;
  for (const auto& each : paths) {
    if (each.empty() || (path + "/").starts_with(each + "/")) return {""};
    if (each.starts_with(path + "/")) within.push_back(each.substr(path.size() + 1));
  }
  return within;
}

/// An empty repository that fetches from one address, and is gone afterwards.
class Fetcher {
 public:
  /// Without `is_users_own`, the address is another repository's word, and git refuses a folder on this machine.
  explicit Fetcher(const Repository& repository, bool is_users_own = true)
      : repository_(repository), is_users_own_(is_users_own), scratch_(git_cache()) {
    must({"init", "--quiet", "--bare"});
  }

  /// The commit that the remote's ref names now; empty when it has no such ref.
  std::string ask_for_ref() const {
    const auto& ref = repository_.ref;
    const Strings names = ref.empty()
                              ? Strings{"HEAD"}
                              : Strings{"refs/heads/" + ref, "refs/tags/" + ref + "^{}", "refs/tags/" + ref, ref};
    Strings words{"ls-remote", "--", repository_.address};
    words.append_range(names);
    const Strings lines = split(must(words), '\n');
    for (const auto& name : names) {
      for (const auto& line : lines) {
        if (line.ends_with("\t" + name)) return line.substr(0, line.find('\t'));
      }
    }
    return "";
  }

  /// Returns the whole commit; empty when the repository lacks it.
  std::string fetch(const std::string& commit) const {
    // Not every server gives out one commit alone, and none does by a short name.
    if (commit.size() < shortest_whole_commit ||
        run({"fetch", "--quiet", "--depth=1", "--", repository_.address, commit}).exit_code != 0) {
      must({"fetch", "--quiet", "--", repository_.address, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"});
    }
    return std::string(trim(run({"rev-parse", "--quiet", "--verify", "--end-of-options", commit + "^{commit}"}).out));
  }

  void unpack(const std::string& commit, const fs::path& folder) const {
    const fs::path tree = scratch_.path() / "tree";
    write_tree(commit, tree);
    remove_outward_links(tree);
    std::error_code failure;
    fs::rename(tree, folder, failure);
    // Another Sortie may have been quicker.
    if (failure && !fs::is_directory(folder)) throw system_error("create", folder.native(), failure.value());
  }

 private:
  void write_tree(const std::string& commit, const fs::path& tree) const {
    make_folders(tree);
    Strings words;
    if (find_program("git-lfs")) {
      // The filter finds its server through the remote, and its settings at HEAD.
      must({"update-ref", "--no-deref", "HEAD", commit});
      words = {"-c", "remote.origin.url=" + repository_.address,
               "-c", "filter.lfs.process=git-lfs filter-process",
               "-c", "filter.lfs.required=true"};
    }
    words.append_range(Strings{"--work-tree", tree, "read-tree", "--reset", "-u", commit});
    must(words);
    for (const auto& [path, address] : submodules(commit)) write_submodule(commit, path, address, tree);
  }

  /// Each one's path, and its address as written.
  [[nodiscard]] Named<std::string> submodules(const std::string& commit) const {
    if (repository_.with_submodules.empty()) return {};
    std::map<std::string, std::string> settings;
    for (const auto& entry : split(run({"config", "-z", "--list", "--blob", commit + ":.gitmodules"}).out, '\0'))
      settings[entry.substr(0, entry.find('\n'))] = entry.substr(entry.find('\n') + 1);
    Named<std::string> found;
    for (const auto& [key, path] : settings) {
      const auto url = settings.find(key.substr(0, key.rfind('.')) + ".url");
      if (key.ends_with(".path") && url != settings.end()) found.emplace_back(path, url->second);
    }
    return found;
  }

  void write_submodule(const std::string& commit, const std::string& path, const std::string& written_address,
                       const fs::path& tree) const {
    constexpr std::string_view gitlink = "160000 commit ";
    const Address address = split_address(submodule_address(repository_.address, written_address));
    const bool shares_host = is_web_address(address.url) && origin_of(address.url) == origin_of(repository_.address);
    Repository inner{.address = address.url,
                     .credentials = shares_host ? repository_.credentials : address.credentials,
                     .with_submodules = paths_within(path, repository_.with_submodules)};
    if (inner.with_submodules.empty()) return;
    const std::string entry = run({"--literal-pathspecs", "ls-tree", "-z", commit, "--", path}).out;
    if (!entry.starts_with(gitlink) || entry.substr(entry.find('\t') + 1) != path + '\0') return;
    inner.commit = entry.substr(gitlink.size(), entry.find('\t') - gitlink.size());
    try {
      const Fetcher fetcher(inner, is_users_own_ && !repository_.address.contains(':'));
      if (fetcher.fetch(inner.commit).empty()) throw outside_error("git.failed", "there is no " + describe(inner));
      fetcher.write_tree(inner.commit, tree / path);
    } catch (const Error& error) {
      if (!is_within(error.code(), "git")) throw;
      throw input_error("git.submodule", fmt::format("the submodule {}: {}", path, error.findings().front().message),
                        "check its address in .gitmodules, your credentials for it, and that its commit was pushed");
    }
  }

  [[nodiscard]] ToolResult run(const Strings& words) const {
    Command git{
        .argv = {"git", "--git-dir", scratch_.path() / "git", "-c", "core.autocrlf=false", "-c", "gc.auto=0", "-c",
                 "maintenance.auto=false"},
        .set = {{"GIT_TERMINAL_PROMPT", "0"}},
        // A git hook that runs Sortie has these set for the user's own repository.
        .unset = {"GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_LFS_SKIP_SMUDGE"}};
    if (!is_users_own_) git.set.emplace_back("GIT_PROTOCOL_FROM_USER", "0");
    if (const auto& given = repository_.credentials; !given.empty() && is_web_address(repository_.address)) {
      // The empty helper drops the user's own, which would store these credentials.
      constexpr std::string_view helper =
          R"(!f() { printf 'username=%s\npassword=%s\n' "$SORTIE_GIT_USERNAME" "$SORTIE_GIT_PASSWORD"; }; f)";
      git.argv.append_range(Strings{"-c", "credential.helper=", "-c",
                                    fmt::format("credential.{}.helper={}", origin_of(repository_.address), helper)});
      git.set.append_range(
          Named<std::string>{{"SORTIE_GIT_USERNAME", given.username}, {"SORTIE_GIT_PASSWORD", given.password}});
    }
    git.argv.append_range(words);
    return run_tool(git, {.timeout = longest_fetch});
  }

  std::string must(const Strings& words) const {
    ToolResult result = run(words);
    if (result.exit_code == 0) return std::move(result.out);
    throw outside_error("git.failed", fmt::format("cannot fetch {}: {}", describe(repository_), trim(result.err)),
                        "check the address, the network and your credentials for it");
  }

  const Repository& repository_;
  bool is_users_own_;
  TemporaryFolder scratch_;
};

}  // namespace

std::optional<Checkout> cached(const Repository& repository) {
  return cached_at(repository, known_commit(repository).value_or(""));
}

std::optional<Checkout> check_out(const Repository& repository, Progress& progress) {
  const auto known = known_commit(repository);
  if (known && known->empty()) return std::nullopt;
  if (auto checkout = cached_at(repository, known.value_or(""))) return checkout;

  progress.say("fetching " + describe(repository));
  make_cache_folder(Cache::git);
  const Fetcher fetcher(repository);
  std::string commit = known.value_or(repository.commit);
  if (commit.empty()) commit = fetcher.ask_for_ref();
  if (!commit.empty() && !cached_at(repository, commit)) {
    commit = fetcher.fetch(commit);
    if (commit.empty()) return std::nullopt;
    fetcher.unpack(commit, folder_of(repository, commit));
  }
  if (!repository.follows_ref || is_commit(repository.commit)) write_file(record_of(repository), commit);
  return cached_at(repository, commit);
}

std::string describe(const Repository& repository) {
  const std::string& version = repository.commit.empty() ? repository.ref : repository.commit;
  return fmt::format("{} at {}", repository.address, version.empty() ? "its default branch" : version);
}

}  // namespace sortie::remote
