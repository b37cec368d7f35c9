#pragma once

#include <string>

namespace sortie {

/// Lower-case letters and digits from the kernel's generator, five bits each, fit for a secret.
std::string random_word(std::size_t length);

/// From 0 up to 1.
double random_fraction();

}  // namespace sortie
