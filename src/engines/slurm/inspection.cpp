#include "engines/slurm/inspection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "engines/slurm/internal.hpp"

namespace sortie::slurm {
namespace {

constexpr const char* not_shared = "slurm.folder-not-shared";
constexpr const char* bad_python = "slurm.python";
constexpr const char* no_runtime = "slurm.no-runtime";
constexpr const char* unseen_image = "slurm.image-unseen";

/// The words that `inspect` and `probe` begin with. `setup` may bring another Python, and only a job runs that.
Strings words_for(const std::string& call, const Job& job, const SavedPlan& saved) {
  const Container container = *settings_of(job).container;
  const bool knows_python = container == Container::none && job.setup.empty();
  return {call, saved.working_folder, knows_python ? job.python : "", std::string(name_of(container)),
          saved.image_file};
}

bool is_too_old(const std::string& version) {
  Strings parts = split(version, '.');
  parts.resize(2);
  return std::pair(parse_integer(parts[0]).value_or(0), parse_integer(parts[1]).value_or(0)) <
         std::pair<std::int64_t, std::int64_t>(3, 8);
}

/// What login.sh's `examine` has found on `machine`.
Findings lacks_of(const Job& job, const Answer& answer, const std::string& machine, Severity severity) {
  Findings findings;
  if (const std::string version = answer.record("python"); !version.empty() && is_too_old(version)) {
    findings.push_back({severity, bad_python, "python",
                        version == "none" ? fmt::format("{} has no {}", machine, job.python)
                                          : fmt::format("{} is Python {} on {}", job.python, version, machine),
                        "the nodes need 3.8 or later: name one with `python`, or put one on PATH with `setup`"});
  }
  if (answer.has_record("lacks", "runtime")) {
    findings.push_back({severity, no_runtime, "slurm.container",
                        fmt::format("{} has no {}", machine, name_of(*settings_of(job).container)),
                        "load its module first, or choose another of pyxis, apptainer, docker and none"});
  }
  if (answer.has_record("lacks", "image")) {
    findings.push_back({severity, unseen_image, "image_uri", fmt::format("{} cannot read this file or folder", machine),
                        "put it on a disk that the nodes share; a relative path starts as slurm.workdir does"});
  }
  return findings;
}

}  // namespace

void inspect_login_node(const Job& job, const Plan& plan, Login& login, Findings& findings) {
  const auto saved = from_stored<SavedPlan>(plan.engine);
  const Settings settings = settings_of(job);
  Named<std::string> folders{{"slurm.workdir", saved.site.folder.parent_path()}};
  if (settings.checkpoints) folders.emplace_back("slurm.checkpoints", saved.checkpoints);
  Call call{words_for("inspect", job, saved)};
  for (const auto& [key, folder] : folders) call.words.append_range(Strings{key, folder});
  const Answer answer = login.ask(call);
  // Only warnings, since the nodes may differ from the login node.
  findings.append_range(lacks_of(job, answer, "the login node", Severity::warning));
  for (const auto& [key, folder] : folders) {
    if (const std::string place = answer.record("unwritable:" + key); !place.empty()) {
      findings.push_back({Severity::error, "slurm.folder-unwritable", key,
                          "you cannot write in " + saved.site.address_of(place), "name a folder of your own"});
    } else if (const std::string disk = answer.record("disk:" + key); !disk.empty()) {
      findings.push_back(
          {Severity::warning, not_shared, key,
           fmt::format("{} is on the login node's own disk ({}), which it does not export", folder, disk),
           "name a folder that the nodes share; `sortie doctor JOB --online` asks one of them"});
    }
  }
}

Diagnosis probe_node(const Job& job, const Plan& plan, Findings& findings) {
  using enum Diagnosis::State;
  const auto saved = from_stored<SavedPlan>(plan.engine);
  const Settings settings = settings_of(job);
  Call call{words_for("probe", job, saved)};
  call.words.push_back(saved.site.folder.parent_path());
  for (const char* name : {"clusters", "partition", "account", "qos", "reservation", "constraint", "exclude"}) {
    if (settings.has_option(name)) call.words.push_back(fmt::format("--{}={}", name, settings.option(name)));
  }
  Logins logins;
  const Answer answer = logins.at(saved.site.host).attempt(call);
  const std::string node = answer.record("node");
  if (node.empty())
    return {unknown, "could not check a node: " + answer.errors, "try again when the partition has a free one"};

  Findings found = lacks_of(job, answer, "the node " + node, Severity::error);
  if (answer.has_record("lacks", "folder")) {
    found.push_back({Severity::error, not_shared, "slurm.workdir",
                     fmt::format("the node {} does not see {}", node, saved.site.folder.parent_path().string()),
                     "name a folder that the nodes share with the login node"});
  }
  std::erase_if(findings, [](const Finding& each) {
    return each.code == bad_python || each.code == no_runtime || each.code == unseen_image ||
           (each.code == not_shared && each.key == "slurm.workdir");
  });
  findings.append_range(found);
  if (!found.empty()) return {failed, "the job cannot run on " + node, "mend the findings below"};
  const std::string python = answer.record("python");
  return {ok, node + " shares the folder" + (python.empty() ? "" : ", and has Python " + python)};
}

}  // namespace sortie::slurm
