#include "core/base/descriptor.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/error.hpp"

namespace sortie {

Descriptor::Descriptor(int number, std::string name) : number_(number), name_(std::move(name)) {}

Descriptor::Descriptor(Descriptor&& other) noexcept
    : number_(std::exchange(other.number_, -1)), name_(std::move(other.name_)) {}

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(number_, other.number_);
  std::swap(name_, other.name_);
  return *this;
}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

Descriptor Descriptor::open(const fs::path& path, int flags, unsigned mode) {
  const int number = ::open(path.c_str(), flags | O_CLOEXEC, mode);
  if (number < 0) throw system_error((flags & O_ACCMODE) == O_RDONLY ? "read" : "write", path.native());
  return {number, path.string()};
}

std::size_t Descriptor::read(std::span<char> into) const {
  while (true) {
    const auto count = ::read(number_, into.data(), into.size());
    if (count >= 0) return static_cast<std::size_t>(count);
    if (errno != EINTR) throw system_error("read", name_);
  }
}

std::string Descriptor::read_all(std::size_t limit) const {
  std::string bytes;
  std::array<char, 65536> buffer;
  while (bytes.size() < limit) {
    const auto count = read(std::span(buffer).first(std::min(buffer.size(), limit - bytes.size())));
    if (count == 0) break;
    bytes.append(buffer.data(), count);
  }
  return bytes;
}

void Descriptor::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const auto count = ::write(number_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) throw system_error("write", name_);
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

void Descriptor::close() {
  if (number_ >= 0 && ::close(std::exchange(number_, -1)) != 0 && errno != EINTR) throw system_error("write", name_);
}

}  // namespace sortie
