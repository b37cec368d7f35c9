#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "aws/prices.hpp"
#include "engines/engine.hpp"
#include "prepare/code_finder.hpp"
#include "prepare/script/reading.hpp"

namespace sortie {

/// The default first.
const std::vector<EngineInfo>& engine_infos();

/// The default first.
Strings engine_names();

/// Every key of a job: the common ones, then each engine's own.
std::vector<job::KeyGroup> key_groups();
const job::Shape& job_shape();

/// The engines of one command, each made on first use.
class Engines {
 public:
  explicit Engines(Progress& progress) : progress_(progress), prices_(progress) {}

  /// Both throw `run.unknown-backend` for a name that this Sortie lacks.
  static const EngineInfo& info(std::string_view name);
  Engine& get(const std::string& name);
  aws::Prices& prices() { return prices_; }
  prepare::CodeFinder& code_finder() { return code_finder_; }
  script::Reader& script_reader() { return script_reader_; }
  [[nodiscard]] Progress& progress() const { return progress_; }
  /// The images that this command has made, by what was asked for, so that a sweep builds once.
  std::map<std::string, std::string>& images() { return images_; }
  /// What it has found in each build's context, so that a sweep reads that once.
  std::map<std::string, Findings>& context_findings() { return context_findings_; }

 private:
  Progress& progress_;
  std::map<std::string, std::unique_ptr<Engine>> made_;
  std::map<std::string, std::string> images_;
  std::map<std::string, Findings> context_findings_;
  prepare::CodeFinder code_finder_;
  script::Reader script_reader_;
  aws::Prices prices_;
};

}  // namespace sortie
