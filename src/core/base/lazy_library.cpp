#include "core/base/lazy_library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "core/base/error.hpp"

namespace sortie {

void* function_of(const LazyLibrary& library, const char* name) {
  void* opened = ::dlopen(library.file, RTLD_LAZY | RTLD_LOCAL);
  if (void* function = opened != nullptr ? ::dlsym(opened, name) : nullptr) return function;
  throw outside_error("system.missing-library", fmt::format("cannot load {}, which {}", library.file, library.purpose),
                      "install that library, or Sortie again");
}

}  // namespace sortie
