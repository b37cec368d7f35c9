#pragma once

#include <optional>
#include <string>

#include "job/layers.hpp"
#include "launch/backends.hpp"
#include "launch/expansion.hpp"
#include "launch/image_step.hpp"

namespace sortie::launch {

struct Request {
  job::Origin origin;
  std::optional<std::string> account;
  Strings allow;
};

/// The resolved document, once its back end has adapted it. An input Error when it names no back end that exists.
Value load_document(const job::Origin& origin, Backends& backends, Findings& findings);

/// A job on its way to an engine: loaded, checked and planned. Making one is offline and changes nothing.
class Draft {
 public:
  /// A job with mistakes still makes a draft. Only one that cannot be read at all is an Error.
  Draft(const Request& request, Backends& backends);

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
  [[nodiscard]] Backend& backend() const { return *backend_; }

  /// The plan as `plan --json` prints it, less the findings.
  [[nodiscard]] Value to_value() const;
  /// What a run keeps so that it can be repeated: the job before its late values were filled in, and the folder that
  /// each part's paths are relative to.
  [[nodiscard]] Value stored_job() const;

 private:
  void check_and_plan(Reach reach);
  void add_findings(Findings more);
  void settle_image(std::string uri);

  Backends* backends_;
  Backend* backend_ = nullptr;
  ImageStep image_;
  Value document_;  ///< with its late values unfilled
  Expansion expansion_;
  Strings allow_;
  Findings findings_of_loading_;
  Job job_;
  Facts facts_;
  Plan plan_;
  Findings findings_;
};

}  // namespace sortie::launch
