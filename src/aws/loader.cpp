#include <dlfcn.h>

#include <filesystem>

#include "aws/transport.hpp"
#include "core/base/environment.hpp"
#include "core/base/error.hpp"

namespace sortie::aws {
namespace {

namespace fs = std::filesystem;

Error module_error(const std::string& reason) {
  return outside_error("aws.no-module", "cannot load Sortie's AWS module: " + reason,
                       "install Sortie again: the program needs lib/sortie/aws.so beside its bin folder");
}

Transport* load_module() {
  const auto file = this_program().parent_path().parent_path() / "lib/sortie/aws.so";
  if (std::error_code ignored; !fs::exists(file, ignored)) throw module_error("there is no " + file.string());
  void* module = dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* entry = module == nullptr ? nullptr : dlsym(module, "sortie_aws_transport");
  if (entry == nullptr) throw module_error(dlerror());
  return reinterpret_cast<Transport* (*)()>(entry)();
}

}  // namespace

Transport& module_transport() {
  static Transport* const transport = load_module();
  return *transport;
}

}  // namespace sortie::aws
