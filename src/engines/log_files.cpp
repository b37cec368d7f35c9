#include "engines/log_files.hpp"

#include <algorithm>
#include <utility>

#include "core/base/files.hpp"
#include "engines/log_clock.hpp"

namespace sortie::engines {

LogPage read_log_files(const fs::path& folder, const Strings& hosts, const Value& cursor, std::optional<int> rank) {
  constexpr std::size_t page_bytes = 4 << 20;
  const std::size_t share = std::max<std::size_t>(4096, page_bytes / (rank ? 1 : hosts.size()));
  LogPage page{.cursor = cursor};
  for (int node = 0; std::cmp_less(node, hosts.size()); ++node) {
    if (rank && node != *rank) continue;
    const std::string& host = hosts[static_cast<std::size_t>(node)];
    const auto read_on = [&](const std::string& name, std::size_t limit) {
      return read_range(folder / name, static_cast<std::uint64_t>(cursor[name].integer()), limit);
    };
    const std::string name = host + ".log";
    LogChunk chunk{node, host, read_on(name, share)};
    if (chunk.bytes.empty()) continue;
    add_to_page(page, name, std::move(chunk), read_on(name + std::string(clock_ending), clock_share(share)), share);
  }
  return page;
}

}  // namespace sortie::engines
