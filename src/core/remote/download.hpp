#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "core/base/progress.hpp"

namespace sortie::remote {

/// The URL without its credentials and its query, which may be a signature.
std::string shown_url(const std::string& url);

/// The cached copy of a file on the web, fetched with `curl` the first time. A server that answers that it has no such
/// file is an input Error.
std::filesystem::path download(const std::string& url, std::uint64_t most_bytes, Progress& progress);

}  // namespace sortie::remote
