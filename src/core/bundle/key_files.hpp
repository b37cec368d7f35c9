#pragma once

#include <filesystem>

#include "core/base/text.hpp"
#include "core/bundle/manifest.hpp"

/// Files that hold credentials or private keys, which must not be packed with the code.
namespace sortie::bundle {

/// By its name, or by a private key's first line. `path` is absolute, and may be a link.
bool is_key_file(const std::filesystem::path& path);

/// The note `bundle.key-file`, about these paths in the archive.
Finding key_files_note(Strings paths, std::string key);

/// For files that were scanned without ignore rules below `top`. A `!` in a .sortieignore still brings one back.
Manifest without_key_files(const Manifest& manifest, const std::filesystem::path& top, const std::string& key,
                           Findings& findings);

/// The paths in the archive that would leak one of `files`: the file under any name, a link to it, or a copy.
Strings copies_in(const Manifest& manifest, const std::vector<std::filesystem::path>& files);

}  // namespace sortie::bundle
