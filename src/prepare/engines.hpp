#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engines/engine.hpp"
#include "prepare/code_finder.hpp"
#include "aws/prices.hpp"

namespace sortie::launch {

/// The default first.
const std::vector<BackendKind>& backend_kinds();

/// The default first.
Strings backend_names();

/// Every key of a job: the common ones, then each back end's own.
std::vector<job::KeyGroup> key_groups();
const job::Shape& job_shape();
/// A look at a job whose late values are not all known yet. Its mistakes are reported when it is decoded for good.
Job first_look(Value document);

/// The back ends of one command, each made on first use.
class Backends {
 public:
  explicit Backends(Progress& progress) : progress_(progress), prices_(progress) {}

  Backend& get(const std::string& name);
  /// The run's back end, or for a campaign what stands in for one.
  Tracker& tracker_of(const Run& run);
  Prices& prices() { return prices_; }
  CodeFinder& code_finder() { return code_finder_; }
  [[nodiscard]] Progress& progress() const { return progress_; }
  /// The images that this command has made, by what was asked for, so that a sweep builds once.
  std::map<std::string, std::string>& images() { return images_; }

 private:
  Progress& progress_;
  std::map<std::string, std::unique_ptr<Backend>> made_;
  std::map<std::string, std::string> images_;
  std::unique_ptr<Tracker> campaigns_;
  CodeFinder code_finder_;
  Prices prices_;
};

}  // namespace sortie::launch
