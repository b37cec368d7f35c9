#pragma once

#include <string>

#include "core/config/read.hpp"
#include "job/keys.hpp"
#include "support/findings.hpp"

namespace sortie {

/// As if read from job.yaml in `folder`.
inline Value job_file(const std::string& text, const std::string& folder = "/project") {
  return config::parse({.name = "job.yaml", .text = text, .folder = folder});
}

/// A job of the common keys, and of `further` ones. The test fails when the text does not fit them.
inline Job job_with(const std::string& text, const std::string& folder = "/project",
                    const std::vector<job::Field>& further = {}) {
  auto groups = job::common_keys({"local"});
  groups.push_back({"Further", further});
  Findings findings;
  Job job = job::decode(job_file(text, folder), job::shape_of(groups), findings);
  EXPECT_THAT(findings, testing::IsEmpty());
  return job;
}

}  // namespace sortie
