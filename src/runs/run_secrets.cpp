#include "runs/control.hpp"
#include "runs/stored_job.hpp"

namespace sortie::runs {

void hide_secrets_of(const Run& run, job::Mask& mask) {
  try {
    mask.hide_those_of(run.plan()["job"]);
    // Only the stored job knows the folder that a secret's `file` is relative to.
    mask.hide_those_of(stored_document(run.job()));
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::interrupted) throw;
  }
}

}  // namespace sortie::runs
