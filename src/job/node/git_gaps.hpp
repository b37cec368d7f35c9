#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/bundle/manifest.hpp"
#include "job/job.hpp"

/// What git keeps outside a working tree's files, and a bundle of those files would lack.
namespace sortie::node {

void report_lfs_pointers(const bundle::Manifest& code, std::string key, std::string cure, Findings& findings);
void report_empty_submodules(const bundle::Manifest& code, const std::string& key, Findings& findings);

/// The setup.py, setup.cfg or pyproject.toml in this folder of the code that takes the project's version from git.
/// Null when there is none, or when the project's files give the version too.
const bundle::File* file_that_asks_git_for_a_version(const bundle::Manifest& code, const std::filesystem::path& folder);

/// What setuptools-scm reads in place of `.git`.
inline constexpr const char* version_file_name = ".git_archival.txt";
/// That file's text for a folder of this machine. Empty when it lies in no repository.
std::optional<std::string> version_file_for(const std::filesystem::path& folder);

/// Whether the job tells setuptools-scm the version itself.
bool pretends_a_version(const Job& job);
inline constexpr const char* version_variable = "SETUPTOOLS_SCM_PRETEND_VERSION";

}  // namespace sortie::node
