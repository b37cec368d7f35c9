#include "backend/log_files.hpp"

#include <algorithm>
#include <utility>

#include "base/files.hpp"

namespace sortie::backend {

LogPage read_log_files(const fs::path& folder, const Strings& hosts, const Value& cursor, std::optional<int> rank) {
  constexpr std::size_t page_bytes = 4 << 20;
  const std::size_t share = std::max<std::size_t>(4096, page_bytes / (rank ? 1 : hosts.size()));
  LogPage page{.cursor = cursor};
  for (int node = 0; std::cmp_less(node, hosts.size()); ++node) {
    if (rank && node != *rank) continue;
    const std::string& host = hosts[static_cast<std::size_t>(node)];
    const auto offset = static_cast<std::uint64_t>(cursor[host].integer());
    std::string bytes = read_range(folder / (host + ".log"), offset, share);
    page.cursor.set(host, offset + bytes.size());
    page.more = page.more || bytes.size() == share;
    if (!bytes.empty()) page.chunks.push_back({node, host, std::move(bytes)});
  }
  return page;
}

}  // namespace sortie::backend
