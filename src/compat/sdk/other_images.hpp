#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/catalog/images.hpp"

namespace sortie::sdk {

/// An image that no job file names, such as a model server or a built-in algorithm. Empty when the tables lack the
/// framework; any other miss is an input Error. An empty scope or version means the SDK's default.
std::optional<std::string> find_other_image(const catalog::ImageQuery& query);

// The files in data/, embedded at build time.
std::string_view other_images_tsv();
std::string_view other_registries_tsv();

}  // namespace sortie::sdk
