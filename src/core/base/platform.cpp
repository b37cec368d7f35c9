#include "core/base/platform.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <link.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <thread>

#include "core/base/environment.hpp"
#include "core/base/error.hpp"
#include "core/base/parallel.hpp"

namespace sortie {
namespace {

/// The shared library that holds this code. Empty when the program itself does.
std::optional<fs::path> own_library() {
  Dl_info symbol{};
  void* object = nullptr;
  if (::dladdr1(reinterpret_cast<void*>(&own_library), &symbol, &object, RTLD_DL_LINKMAP) == 0) return std::nullopt;
  const fs::path name = static_cast<const link_map*>(object)->l_name;
  // The name may be relative to an earlier working folder. The origin is not.
  std::array<char, PATH_MAX> origin{};
  if (name.empty() || ::dlinfo(object, RTLD_DI_ORIGIN, origin.data()) != 0) return std::nullopt;
  return fs::weakly_canonical(origin.data() / name.filename());
}

}  // namespace

fs::path this_program() {
  const auto library = own_library();
  return library ? library->parent_path().parent_path() / "bin/sortie" : fs::read_symlink("/proc/self/exe");
}

std::size_t core_count() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return std::max(1U, std::thread::hardware_concurrency());
  return static_cast<std::size_t>(CPU_COUNT(&allowed));
}

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw system_error("create", "a pipe");
  return {.reader = {ends[0], "a pipe"}, .writer = {ends[1], "a pipe"}};
}

Descriptor make_file_in_memory(const std::string& name) {
  const int number = ::memfd_create("sortie", MFD_CLOEXEC);
  if (number < 0) throw system_error("create", name);
  return {number, name};
}

bool flush_to_disk(const Descriptor& file) { return ::fdatasync(file.number()) == 0 || errno == EINVAL; }

bool lock_open_file(const Descriptor& file) {
  struct flock whole_file{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  return ::fcntl(file.number(), F_OFD_SETLK, &whole_file) == 0;
}

bool is_locked(const fs::path& path) {
  const Descriptor file = Descriptor::open(path, O_RDONLY);
  struct flock whole_file{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  if (::fcntl(file.number(), F_OFD_GETLK, &whole_file) != 0) throw system_error("test the lock", path.native());
  return whole_file.l_type != F_UNLCK;
}

bool signal_when_parent_dies(int signal) { return ::prctl(PR_SET_PDEATHSIG, signal) == 0; }

void close_descriptors_on_exec() {
  // close_range(2) with CLOSE_RANGE_CLOEXEC, from Linux 5.11. glibc 2.28 has no names for them.
  constexpr long close_range = 436;
  constexpr unsigned on_exec = 4;
  ::syscall(close_range, 3U, ~0U, on_exec);
}

void* library_function(const char* file, const char* name, std::string_view purpose) {
  void* opened = ::dlopen(file, RTLD_LAZY | RTLD_LOCAL);
  if (void* function = opened != nullptr ? ::dlsym(opened, name) : nullptr) return function;
  throw outside_error("system.missing-library", fmt::format("cannot load {}, which {}", file, purpose),
                      "install that library, or Sortie again");
}

}  // namespace sortie
