#pragma once

#include <mutex>

#include "core/base/error.hpp"
#include "job/mask.hpp"
#include "prepare/engines.hpp"
#include "runs/record/run.hpp"
#include "sortie/sortie.hpp"

/// Between the private types, `sortie::X`, and the public ones of the same names.
namespace sortie::v1 {

struct Run::Content {
  sortie::Run run;
  Options options;
};

#pragma GCC visibility push(hidden)

std::vector<Finding> translate(const Findings& findings);
Error translate(const sortie::Error& error);

/// Passes progress to the caller's `on_progress`, masked as the program's text output is.
class ProgressRelay final : public Progress {
 public:
  explicit ProgressRelay(const Options& options) : options_(options) {}

  void say(std::string_view line) override;
  void output(std::string_view bytes) override;

  job::Mask& mask() { return mask_; }
  [[nodiscard]] Findings masked(Findings findings) const;

 private:
  const Options& options_;
  std::mutex mutex_;
  job::Mask mask_;
};

/// One call of the library: `work` gets engines of its own, and what it throws becomes the public Error.
template <typename Work>
auto perform(ProgressRelay& progress, const Work& work) {
  try {
    Engines engines(progress);
    return work(engines);
  } catch (const sortie::Error& error) {
    throw translate(sortie::Error(error.kind(), progress.masked(error.findings())));
  } catch (const fs::filesystem_error& error) {
    throw translate(system_error("use", error.path1().native(), error.code().value()));
  }
}

template <typename Work>
auto perform(const Options& options, const Work& work) {
  ProgressRelay progress(options);
  return perform(progress, work);
}

#pragma GCC visibility pop

}  // namespace sortie::v1
