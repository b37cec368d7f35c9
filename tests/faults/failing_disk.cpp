// Preloaded into `sortie`, this makes each change to the disk a numbered step, and fails one of them.
//
// FAILING_COMMAND  the only command that it acts on, such as `run` or `supervise`
// FAILING_FOLDER   only changes below it count
// FAILING_LOG      gets a line for each step
// FAILING_STEP     that step's number, from 0
// FAILING_FAULT    `kill`, `interrupt`, or `fill`, after which the disk stays full

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <cstdlib>
#include <string>
#include <string_view>

namespace {

const char* watched_folder = nullptr;
const char* fault = "";
long fatal_step = -1;
int step_log = -1;
std::atomic<long> steps = 0;

const char* setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// glibc gives a library's constructors the program's arguments.
[[gnu::constructor]] void read_settings(int count, char** words) {
  if (count < 2 || !std::string_view(words[0]).ends_with("/sortie") ||
      std::string_view(words[1]) != setting("FAILING_COMMAND"))
    return;
  step_log = ::open(setting("FAILING_LOG"), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  fault = setting("FAILING_FAULT");
  if (*fault != '\0') fatal_step = std::strtol(setting("FAILING_STEP"), nullptr, 10);
  watched_folder = setting("FAILING_FOLDER");
  ::unsetenv("LD_PRELOAD");
}

void write_plainly(int descriptor, std::string_view bytes) {
  ::syscall(SYS_write, descriptor, bytes.data(), bytes.size());
}

std::string path_of(int descriptor) {
  std::array<char, 4096> path{};
  const auto size = ::readlink(("/proc/self/fd/" + std::to_string(descriptor)).c_str(), path.data(), path.size());
  return size > 0 ? std::string(path.data(), static_cast<std::size_t>(size)) : "";
}

/// Counts a step, and returns whether it fails. A write that is struck leaves the first half of its `bytes`.
bool fails(std::string_view call, std::string_view path, int descriptor = -1, std::string_view bytes = {}) {
  if (watched_folder == nullptr || !path.starts_with(watched_folder)) return false;
  const long step = steps++;
  const std::string_view kind = fault;
  write_plainly(step_log, std::string(call) + " " + std::string(path) + "\n");
  if (fatal_step < 0 || step < fatal_step) return false;
  if (kind == "interrupt") {
    if (step == fatal_step) ::kill(::getpid(), SIGINT);
    return false;
  }
  if (step == fatal_step && !bytes.empty()) write_plainly(descriptor, bytes.substr(0, bytes.size() / 2));
  if (kind == "kill") ::kill(::getpid(), SIGKILL);
  errno = ENOSPC;
  return true;
}

template <class Function>
Function* real(Function* /*ours*/, const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

bool is_new(const char* path) { return ::access(path, F_OK) != 0; }

}  // namespace

extern "C" {

int open(const char* path, int flags, ...) {
  mode_t mode = 0;
  if ((flags & O_CREAT) != 0) {
    va_list rest;
    va_start(rest, flags);
    mode = va_arg(rest, mode_t);
    va_end(rest);
    if (is_new(path) && fails("create", path)) return -1;
  }
  return real(open, "open")(path, flags, mode);
}

ssize_t write(int descriptor, const void* bytes, size_t size) {
  // The standard streams are left alone, and so is a child between fork and exec, which writes one byte.
  const bool counts = watched_folder != nullptr && descriptor > STDERR_FILENO && size > 1;
  if (counts && fails("write", path_of(descriptor), descriptor, {static_cast<const char*>(bytes), size})) return -1;
  return ::syscall(SYS_write, descriptor, bytes, size);
}

int fdatasync(int descriptor) {
  return fails("sync", path_of(descriptor)) ? -1 : real(fdatasync, "fdatasync")(descriptor);
}

int mkdir(const char* path, mode_t mode) noexcept {
  return is_new(path) && fails("mkdir", path) ? -1 : real(mkdir, "mkdir")(path, mode);
}

char* mkdtemp(char* pattern) noexcept { return fails("mkdir", pattern) ? nullptr : real(mkdtemp, "mkdtemp")(pattern); }

int rename(const char* from, const char* to) noexcept {
  return fails("rename", to) ? -1 : real(rename, "rename")(from, to);
}

int link(const char* from, const char* to) noexcept { return fails("link", to) ? -1 : real(link, "link")(from, to); }

int symlink(const char* from, const char* to) noexcept {
  return fails("link", to) ? -1 : real(symlink, "symlink")(from, to);
}
}
