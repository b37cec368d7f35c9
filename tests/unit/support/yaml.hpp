#pragma once

#include <string>

#include "core/config/read.hpp"

namespace sortie {

inline Value from_yaml(std::string text) {
  return config::parse({.name = "job.yaml", .text = std::move(text), .folder = "/project"});
}

}  // namespace sortie
