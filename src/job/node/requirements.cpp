#include "job/node/requirements.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "core/base/encoding.hpp"
#include "core/base/files.hpp"
#include "core/bundle/repository.hpp"
#include "job/node/folders.hpp"
#include "job/node/git_gaps.hpp"
#include "job/node/requirement_paths.hpp"

namespace sortie::node {
namespace {

using Required = RequiredPath::Kind;

/// Normal, with no final slash. The top of the code is empty.
fs::path plain_path(const fs::path& path) {
  const fs::path normal = (path / "").lexically_normal().parent_path();
  return normal == "." ? "" : normal;
}

bool is_there(const fs::path& path) {
  std::error_code unreachable;
  return fs::exists(path, unreachable);
}

/// NAME-1.0.tar.gz, and not the data that may lie beside it.
bool is_release(const std::string& name) {
  const auto is_version = [](const std::string& part) { return part.find_first_of("0123456789") == 0; };
  return is_package_archive(name) && std::ranges::any_of(split(name, '-') | std::views::drop(1), is_version);
}

class RequirementsWalk {
 public:
  /// `may_add` says that the code is from this machine, where more of it may be found.
  RequirementsWalk(Code& code, const Job& job, bool may_add, Findings& findings)
      : code_(code), job_(job), may_add_(may_add), findings_(findings) {}

  void walk() {
    const fs::path path = code_.requirements.value_or("requirements.txt");
    const auto* file = code_.manifest.find(path.native());
    if (file != nullptr && !names_conda_environment(job_)) {
      if (may_add_) find_roots(*file);
      const bool is_pyproject = lower(path.extension().native()) == ".toml";
      read(path, is_pyproject);
      if (is_pyproject) give_version(path.parent_path());
    }
    // `setup` may install it, and in a container the runner does.
    give_version("");
  }

 private:
  /// The folders of this machine that stand for the top of the code: requirements from outside it are packed there.
  void find_roots(const bundle::File& requirements) {
    if (job_.source_dir) roots_.push_back(job_.source_dir->resolved());
    if (!requirements.path.contains('/')) roots_.push_back(fs::path(requirements.from).parent_path());
  }

  void read(const fs::path& path, bool is_pyproject) {
    const auto* file = code_.manifest.find(path.native());
    if (file == nullptr || !read_.insert(path).second) return;
    const fs::path from = file->from;
    const auto source = std::make_shared<const Source>(may_add_ ? from.lexically_proximate(fs::current_path()) : path,
                                                       normalised_text(bundle::read_if_possible(from).value_or("")),
                                                       from.parent_path());
    for (const auto& named : is_pyproject ? paths_in_pyproject(source) : paths_in_requirements(source)) {
      if (named.path.starts_with('/') || named.path.starts_with('~')) {
        check_absolute(named);
        continue;
      }
      // pip looks for links beside the file first, and for packages only where it starts.
      const bool is_beside_file = is_pyproject || named.kind == Required::list ||
                                  (named.kind == Required::links && is_there(from.parent_path() / named.path));
      follow(named, plain_path(is_beside_file ? path.parent_path() / named.path : fs::path(named.path)), is_pyproject);
    }
  }

  void follow(const RequiredPath& named, const fs::path& path, bool in_pyproject) {
    if (!path.empty() && *path.begin() == "..") {
      return report(named, "lies outside the code",
                    "make source_dir a folder that holds it; or list it under dependencies, which packs it at the top "
                    "of the code, and name it there");
    }
    if (is_made_on_the_node(path)) return;
    if (named.kind == Required::links || !has(named.kind, path)) bring(named.kind, path);
    if (!has(named.kind, path)) return report_absent(named, path);
    if (named.kind == Required::list) {
      if (is_another_file(named, path)) {
        return report(named, fmt::format("would be another file on the nodes: the code's own {}", path.native()),
                      "make source_dir a folder that holds both requirements files");
      }
      read(path, false);
    } else if (named.kind == Required::package) {
      if (in_pyproject) read(path / "pyproject.toml", true);
      if (!give_version(path)) report_versionless(named);
    }
  }

  /// Through an input, or a link.
  [[nodiscard]] bool is_made_on_the_node(const fs::path& path) const {
    for (fs::path above = path; !above.empty(); above = above.parent_path()) {
      const auto* file = code_.manifest.find(above.native());
      if (file != nullptr && !file->link_target.empty()) return true;
      if (std::ranges::contains(job_.inputs, above.native(), [](const auto& input) { return input.second.at; }))
        return true;
    }
    return false;
  }

  [[nodiscard]] bool has(Required kind, const fs::path& path) const {
    const auto has_file = [&](const fs::path& each) { return code_.manifest.find(each.native()) != nullptr; };
    if (kind == Required::list || has_file(path)) return has_file(path);
    if (kind == Required::package) return has_file(path / "pyproject.toml") || has_file(path / "setup.py");
    const std::string folder = path / "";
    return std::ranges::any_of(code_.manifest.files, [&](const auto& file) { return file.path.starts_with(folder); });
  }

  [[nodiscard]] bool is_another_file(const RequiredPath& named, const fs::path& path) const {
    const auto meant = bundle::read_if_possible(fs::path(named.position.source->folder) / named.path);
    return meant && meant != bundle::read_if_possible(code_.manifest.find(path.native())->from);
  }

  /// Packs it even when it is ignored, as any file that the job names.
  void bring(Required kind, const fs::path& path) {
    const auto root = std::ranges::find_if(roots_, [&](const fs::path& each) { return is_there(each / path); });
    if (root == roots_.end()) return;
    const fs::path from = *root / path;
    bundle::Contents contents;
    if (kind == Required::links && fs::is_directory(from)) {
      for (const auto& entry : entries_of(from)) {
        if (is_release(entry.filename())) contents.items.push_back({entry, path / entry.filename(), "requirements"});
      }
    } else if (!path.empty()) {
      contents.items.push_back({from, path, "requirements"});
    }
    const auto lacking = bundle::without_files(bundle::scan(contents, findings_), [&](const bundle::File& file) {
      return code_.manifest.find(file.path) != nullptr;
    });
    code_.manifest = bundle::with_files(code_.manifest, lacking.files);
  }

  /// False when the project in this folder will not find its version on the nodes.
  bool give_version(const fs::path& folder) {
    const auto* asking = file_that_asks_git_for_a_version(code_.manifest, folder);
    if (asking == nullptr || pretends_a_version(job_)) return true;
    const auto text = may_add_ ? version_file_for(fs::path(asking->from).parent_path()) : std::nullopt;
    if (!text) return bundle::read_if_possible(asking->from).value_or("").contains("fallback");
    const auto added = bundle::scan({.generated = {{folder / version_file_name, *text}}}, findings_);
    code_.manifest = bundle::with_files(code_.manifest, added.files);
    return true;
  }

  void check_absolute(const RequiredPath& named) {
    const bool is_here = is_there(WrittenPath{named.path}.resolved());
    if (runs_on_this_disk(job_) ? is_here : named.path.starts_with(container_root)) return;
    if (runs_on_this_disk(job_)) return report(named, "does not exist", "correct the path, or name the package alone");
    report(named, "is an absolute path, and does not travel with the code",
           "put it in the code and write a relative path; if the nodes have it, pass --allow requirements.not-sent");
  }

  void report_absent(const RequiredPath& named, const fs::path& path) {
    const std::string place = path.empty() ? "the top of the code" : path.native();
    const bool is_project = named.kind == Required::package && !is_package_archive(named.path);
    report(named,
           is_project ? fmt::format("is no project on the nodes: there is no setup.py or pyproject.toml at {}", place)
                      : fmt::format("is not in the code, at {}", place),
           "pip starts at the top of the code: write the path from there, or make source_dir a folder that holds it");
  }

  void report(const RequiredPath& named, std::string_view fault, std::string hint) {
    // pip goes on without links that it does not find.
    const bool is_fatal = !named.is_conditional && (named.kind == Required::list || named.kind == Required::package ||
                                                    is_there(fs::path(named.position.source->folder) / named.path));
    findings_.push_back({is_fatal ? Severity::error : Severity::warning, "requirements.not-sent", "requirements",
                         fmt::format("{} {}", named.path, fault), std::move(hint), named.position});
  }

  void report_versionless(const RequiredPath& named) {
    findings_.push_back({.code = "requirements.no-version",
                         .key = "requirements",
                         .message = fmt::format("{} takes its version from git, and the code has no .git", named.path),
                         .hint = fmt::format("give the version: environment.{}=1.0.0", version_variable),
                         .position = named.position});
  }

  Code& code_;
  const Job& job_;
  bool may_add_;
  Findings& findings_;
  std::vector<fs::path> roots_;
  std::set<fs::path> read_;
};

}  // namespace

void complete_requirements(Code& code, const Job& job, Findings& findings) {
  RequirementsWalk(code, job, true, findings).walk();
}

void check_requirements(Code code, const Job& job, Findings& findings) {
  RequirementsWalk(code, job, false, findings).walk();
}

bool names_conda_environment(const Job& job) {
  const std::string name = job.requirements ? lower(job.requirements->text) : "";
  return name.ends_with(".yml") || name.ends_with(".yaml");
}

bool runs_on_this_disk(const Job& job) {
  const Value& own_keys = job.document[job.backend];
  if (job.backend == "local") return !own_keys["container"].boolean();
  return job.backend == "slurm" && !own_keys.contains("host") && !job.image_uri && !job.document.contains("image");
}

}  // namespace sortie::node
