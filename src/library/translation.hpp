#pragma once

#include <mutex>

#include "base/error.hpp"
#include "launch/backends.hpp"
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

  void say(std::string_view line) override { output(std::string(line) + "\n"); }
  void output(std::string_view bytes) override;

 private:
  const Options& options_;
  std::mutex mutex_;
};

/// One call of the library: `work` gets back ends of its own, and what it throws becomes the public Error.
template <typename Work>
auto perform(const Options& options, const Work& work) {
  try {
    ProgressRelay progress(options);
    launch::Backends backends(progress);
    return work(backends);
  } catch (const sortie::Error& error) {
    throw translate(error);
  } catch (const fs::filesystem_error& error) {
    throw translate(system_error("use", error.path1().native(), error.code().value()));
  }
}

#pragma GCC visibility pop

}  // namespace sortie::v1
