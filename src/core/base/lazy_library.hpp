#pragma once

#include <string_view>

namespace sortie {

/// A shared library that is opened at its first use: linked in, each would slow the start of every command. Its file
/// must also be named in `tools/package/libraries.py`.
struct LazyLibrary {
  const char* file;
  std::string_view purpose;  ///< follows "which"
};

/// An outside Error when the library or the function is missing.
void* function_of(const LazyLibrary& library, const char* name);

}  // namespace sortie

/// A pointer to a function that the library's header declares. The header may rename it with a macro.
#define SORTIE_LAZY(library, function) SORTIE_LAZY_EXPANDED(library, function)
#define SORTIE_LAZY_EXPANDED(library, function)                                                         \
  [] {                                                                                                  \
    static const auto found = reinterpret_cast<decltype(&(function))>(function_of(library, #function)); \
    return found;                                                                                       \
  }()
