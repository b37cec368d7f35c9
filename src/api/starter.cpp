#include "api/starter.hpp"

#include "core/base/error.hpp"
#include "core/base/files.hpp"

namespace sortie::api {

// Embedded from the folder `starter`.
std::string_view starter_job();
std::string_view starter_script();

std::vector<fs::path> write_starter(const fs::path& folder) {
  const fs::path job = (folder / "job.yaml").lexically_normal();
  const fs::path script = (folder / "train.py").lexically_normal();
  if (fs::exists(fs::symlink_status(job))) {
    throw input_error("init.exists", job.string() + " is already there", "name another folder: sortie init DIR");
  }
  std::vector<fs::path> written{job};
  write_file(job, starter_job());
  if (!fs::exists(fs::symlink_status(script))) write_file(written.emplace_back(script), starter_script());
  return written;
}

}  // namespace sortie::api
