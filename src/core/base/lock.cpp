#include "core/base/lock.hpp"

#include <fcntl.h>

#include "core/base/error.hpp"
#include "core/base/interrupt.hpp"

namespace sortie {
namespace {

// Locks of the open file, not of the process: they survive exec, and closing another descriptor does not drop them.
struct flock whole_file() { return {.l_type = F_WRLCK, .l_whence = SEEK_SET}; }

}  // namespace

FileLock FileLock::acquire(const fs::path& path) {
  while (true) {
    if (auto lock = try_acquire(path)) return std::move(*lock);
    pause_for(Milliseconds(10));
  }
}

std::optional<FileLock> FileLock::try_acquire(const fs::path& path) {
  Descriptor file = Descriptor::open(path, O_RDWR | O_CREAT);
  auto range = whole_file();
  if (::fcntl(file.number(), F_OFD_SETLK, &range) == 0) return FileLock(std::move(file));
  if (errno == EAGAIN || errno == EACCES || errno == EINTR) return std::nullopt;
  throw system_error("lock", path.native());
}

bool FileLock::is_held(const fs::path& path) {
  if (!fs::exists(path)) return false;
  const Descriptor file = Descriptor::open(path, O_RDONLY);
  auto range = whole_file();
  if (::fcntl(file.number(), F_OFD_GETLK, &range) != 0) throw system_error("test the lock", path.native());
  return range.l_type != F_UNLCK;
}

}  // namespace sortie
