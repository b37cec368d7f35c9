#pragma once

#include <mutex>

#include "core/base/error.hpp"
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

class ProgressRelay final : public Progress {
 public:
  explicit ProgressRelay(const Options& options) : options_(options) {}

  void say(std::string_view line) override;
  void output(std::string_view bytes) override;

  /// From now on what looks like a token in the job is masked, as in the program's text output.
  void hide_secrets_of(const Value& document);
  [[nodiscard]] Findings masked(Findings findings);

 private:
  const Options& options_;
  std::mutex mutex_;
  Strings hidden_;
};

/// One call of the library: `work` gets back ends of its own, and what it throws becomes the public Error.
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
