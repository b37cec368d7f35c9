#include "core/bundle/tar.hpp"

#include <fmt/format.h>

namespace sortie::bundle {
namespace {

constexpr std::size_t name_bytes = 100;
constexpr std::uint64_t largest_size = 077777777777;
// 1 January 2000. A wheel is a zip file, so pip cannot build one from files older than 1980.
constexpr std::uint64_t fixed_time = 946'684'800;

std::string field(std::string_view text, std::size_t width) {
  std::string bytes(text.substr(0, width));
  bytes.resize(width);
  return bytes;
}

std::string octal(std::uint64_t number, std::size_t width) {
  return field(fmt::format("{:0{}o}", number, width - 1), width);
}

std::string ustar_block(std::string_view name, unsigned mode, std::uint64_t size, char type, std::string_view link) {
  constexpr std::size_t checksum_at = 148;
  std::string block = field(name, name_bytes) + octal(mode, 8) + octal(0, 8) + octal(0, 8) + octal(size, 12) +
                      octal(fixed_time, 12) + std::string(8, ' ') + type + field(link, name_bytes) + field("ustar", 6) +
                      "00";
  block.resize(tar_block);
  unsigned checksum = 0;
  for (const char byte : block) checksum += static_cast<unsigned char>(byte);
  return block.replace(checksum_at, 7, octal(checksum, 7));
}

// A record starts with its own length, those digits included.
std::string pax_record(std::string_view key, std::string_view value) {
  const std::string body = fmt::format(" {}={}\n", key, value);
  std::size_t length = body.size();
  while (length != body.size() + std::to_string(length).size()) ++length;
  return std::to_string(length) + body;
}

/// What the fixed fields of a header have no room for.
std::string pax_header(const File& file) {
  std::string records;
  if (file.path.size() > name_bytes) records += pax_record("path", file.path);
  if (file.link_target.size() > name_bytes) records += pax_record("linkpath", file.link_target);
  if (file.bytes > largest_size) records += pax_record("size", std::to_string(file.bytes));
  if (records.empty()) return {};
  return ustar_block("PaxHeader", 0644, records.size(), 'x', "") + records + tar_padding(records.size());
}

std::size_t padding_after(std::uint64_t bytes) { return (tar_block - bytes % tar_block) % tar_block; }

}  // namespace

std::string tar_header(const File& file) {
  const bool is_link = !file.link_target.empty();
  return pax_header(file) + ustar_block(file.path,
                                        is_link           ? 0777
                                        : file.executable ? 0755
                                                          : 0644,
                                        file.bytes > largest_size ? 0 : file.bytes, is_link ? '2' : '0',
                                        file.link_target);
}

std::string tar_padding(std::uint64_t bytes) { return field("", padding_after(bytes)); }

std::string tar_end() { return field("", 2 * tar_block); }

std::uint64_t tar_size(const Manifest& manifest) {
  std::uint64_t size = tar_end().size();
  for (const auto& file : manifest.files)
    size += pax_header(file).size() + tar_block + file.bytes + padding_after(file.bytes);
  return size;
}

}  // namespace sortie::bundle
