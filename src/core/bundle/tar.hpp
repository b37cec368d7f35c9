#pragma once

#include <cstdint>
#include <string>

#include "core/bundle/manifest.hpp"

namespace sortie::bundle {

inline constexpr std::size_t tar_block = 512;

/// The POSIX tar header of a file, after a pax header where a name or the size does not fit. It tells nothing of the
/// file's owner or time, and of its mode only the run bit.
std::string tar_header(const File& file);

/// The zeros that fill the last block of content of this size.
std::string tar_padding(std::uint64_t bytes);

std::string tar_end();

/// Of the whole archive, before it is compressed.
std::uint64_t tar_size(const Manifest& manifest);

}  // namespace sortie::bundle
