#pragma once

#include <optional>
#include <string>

#include "job/layers.hpp"
#include "prepare/cost.hpp"
#include "prepare/engines.hpp"
#include "prepare/expansion.hpp"
#include "prepare/image_step.hpp"

namespace sortie::prepare {

/// What a group has settled about a job before it is started.
struct Identity {
  std::string id;
  std::string name;
  std::string group;
};

/// The run that `rerun --continue` goes on from.
struct EarlierRun {
  std::string id;
  CheckpointPlace checkpoints;
};

struct Request {
  job::Origin origin;
  std::optional<std::string> account;
  Strings allow;
  std::optional<Identity> identity;
  std::optional<StoredCode> code;  ///< in place of the files on this machine
  std::optional<EarlierRun> continues;
  job::References references;          ///< that were resolved before the job was stored
  Strings project;                     ///< of the run that it repeats
  Named<std::string> known_secrets;    ///< read earlier, and so not read again
  std::vector<fs::path> secret_files;  ///< of the other jobs of its sweep, its fallbacks and its targets
  std::size_t sharers_of_cap = 1;      ///< the jobs among which `max_cost` is divided
  Findings findings;                   ///< of whatever made the job, to be told with its own
};

/// The resolved document, once its back end has adapted it. An input Error when it names no back end that exists.
Value load_document(const job::Origin& origin, Engines& engines, Findings& findings,
                    job::References* references = nullptr);

/// A job on its way to an engine: loaded, checked and planned. Making one is offline and changes nothing.
class Draft {
 public:
  /// A job with mistakes still makes a draft. Only one that cannot be read at all is an Error.
  Draft(const Request& request, Engines& engines);

  /// Plans again with what only the engine can tell, such as the account.
  void reach_engine();
  /// Adds what the engine says of the plan.
  void verify();
  /// All that `check --online` asks, unless the job already has errors. It builds nothing.
  void check_online();
  /// Finds or builds the job's `image`, if it has one, and plans again with its digest. Before a build it asks the
  /// engine about the rest of the job, and errors leave the image unbuilt.
  void make_image();
  /// The values of the job's secrets. Those that are missing become findings.
  Named<std::string> read_secrets();

  [[nodiscard]] const Job& job() const { return job_; }
  [[nodiscard]] const Facts& facts() const { return facts_; }
  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] const Findings& findings() const { return findings_; }
  [[nodiscard]] const Expansion& expansion() const { return expansion_; }
  [[nodiscard]] Engine& backend() const { return *engine_; }

  /// The plan as `plan --json` prints it, less the findings.
  [[nodiscard]] Value to_value() const;
  /// A job file that gives this job again, with its recipe, commit and image fixed and its placeholders unfilled.
  [[nodiscard]] Value repeatable_job() const;
  /// Whether an image or a repository is still to be fixed, which takes `make_ready`.
  [[nodiscard]] bool has_more_to_pin() const { return image_.pending() != nullptr || facts_.code.repository; }
  [[nodiscard]] const std::optional<Cost>& cost() const { return cost_; }
  [[nodiscard]] std::size_t sharers_of_cap() const { return sharers_of_cap_; }
  [[nodiscard]] const fs::path& job_file() const { return job_file_; }
  [[nodiscard]] const Strings& allowed() const { return allow_; }
  [[nodiscard]] const std::string& group() const { return group_; }
  [[nodiscard]] const std::optional<EarlierRun>& continues() const { return continues_; }
  [[nodiscard]] const job::References& references() const { return references_; }
  [[nodiscard]] const Strings& project() const { return project_; }
  /// What to tell the user of a time limit that the job has without having asked for it.
  [[nodiscard]] std::optional<std::string> imposed_limit() const;

 private:
  void check_and_plan(Reach reach);
  void add_findings(Findings more);
  void settle_image(std::string uri);

  Engines* engines_;
  Engine* engine_ = nullptr;
  ImageStep image_;
  Value document_;  ///< with its placeholders unfilled
  Expansion expansion_;
  Strings allow_;
  fs::path job_file_;
  std::string group_;
  std::optional<EarlierRun> continues_;
  job::References references_;
  Strings project_;
  Named<std::string> known_secrets_;
  std::vector<fs::path> secret_files_;
  std::size_t sharers_of_cap_;
  std::optional<Cost> cost_;
  Findings findings_of_loading_;
  Job job_;
  Facts facts_;
  Plan plan_;
  Findings findings_;
};

}  // namespace sortie::prepare
