#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/base/text.hpp"

namespace sortie::engines {

struct Mount {
  std::string outside;
  std::string inside;
  bool read_only = false;
};

/// `PATH`, `PATH:INSIDE` or `PATH:INSIDE:ro`. `resolve` makes PATH absolute.
Mount parse_mount(std::string_view text, const std::function<std::string(const std::string&)>& resolve);

/// The arguments of `docker run` and `podman run` for it.
Strings mount_options(const Mount& mount);

/// Both engines read --mount and --gpus as one line of CSV.
std::string csv_field(const std::string& text);

}  // namespace sortie::engines
