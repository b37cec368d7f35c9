#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace sortie {

namespace fs = std::filesystem;

/// An open file or pipe that closes itself, is not inherited by children, and names itself in errors.
class Descriptor {
 public:
  Descriptor() = default;
  Descriptor(int number, std::string name);
  Descriptor(Descriptor&& other) noexcept;
  Descriptor& operator=(Descriptor&& other) noexcept;
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  /// `flags` and `mode` as for open(2).
  static Descriptor open(const fs::path& path, int flags, unsigned mode = 0666);

  [[nodiscard]] int number() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

  /// Returns how many bytes came: 0 only at the end.
  [[nodiscard]] std::size_t read(std::span<char> into) const;
  /// Everything up to the end, but no more than `limit` bytes.
  [[nodiscard]] std::string read_all(std::size_t limit = std::string::npos) const;
  void write(std::string_view bytes) const;
  /// NFS reports a full disk only here.
  void close();

 private:
  int number_ = -1;
  std::string name_;
};

}  // namespace sortie
