#pragma once

#include <initializer_list>
#include <string_view>
#include <utility>

#include "core/config/value.hpp"

namespace sortie::sagemaker {

/// Copies those of the SDK's arguments that are given, each under the API's name for it.
inline void copy_renamed(const Value& from, Value& to,
                         std::initializer_list<std::pair<std::string_view, std::string_view>> names) {
  for (const auto& [argument, field] : names) to.set_if_given(field, from[argument]);
}

}  // namespace sortie::sagemaker
