#pragma once

#include <string>

#include "compat/hyperpod/composition.hpp"

/// Turns the arguments of the HyperPod recipes' launcher into a job file.
namespace sortie::hyperpod {

struct Translation {
  Value job;                   ///< a job file; it still holds the tokens that the job's own loading takes out
  Named<std::string> secrets;  ///< values of the variables that the job lists under `secrets`
  Findings findings;           ///< warnings and notes
  bool is_dry_run = false;
  bool waits = false;
  bool needs_callers_role = false;  ///< `role` is a placeholder
};

/// Throws one input Error with all errors that `allow` does not downgrade.
Translation translate(const Composition& composition, const Strings& allow);

/// The job to show and keep: each token is read from a variable, and a role that is not known must be given.
Value exported(const Translation& translation);

/// The tokens among the overrides, to be kept out of messages about them.
Strings tokens_in(const Invocation& invocation);
/// The same for those that the files hold, the recipe aside.
Strings tokens_in(const Composition& composition);

/// The name of the role whose credentials are in use. This asks AWS.
std::string callers_role(const Value& job, Progress& progress);

}  // namespace sortie::hyperpod
