#include <algorithm>
#include <cstdlib>

#include "core/base/tool.hpp"
#include "engines/local/machine.hpp"

namespace sortie::local {
namespace {

// The device files answer at once, where nvidia-smi can take a second. WSL has none.
std::size_t count_gpus() {
  constexpr std::string_view prefix = "nvidia";
  std::size_t count = 0;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator("/dev", ignored)) {
    const auto name = entry.path().filename().string();
    if (name.starts_with(prefix) && parse_integer(name.substr(prefix.size()))) ++count;
  }
  if (count > 0 || !find_program("nvidia-smi")) return count;
  const Strings lines = split(run_tool({.argv = {"nvidia-smi", "--list-gpus"}}).out, '\n');
  return static_cast<std::size_t>(
      std::ranges::count_if(lines, [](const auto& line) { return line.starts_with("GPU "); }));
}

}  // namespace

Strings gpus_in(std::string_view variable) {
  Strings gpus;
  // Empty means none, and CUDA stops reading at a negative index.
  for (const auto& gpu : split(variable, ',')) {
    if (trim(gpu).empty() || trim(gpu).starts_with('-')) break;
    gpus.emplace_back(trim(gpu));
  }
  return gpus;
}

Strings visible_gpus() {
  if (const char* chosen = std::getenv("CUDA_VISIBLE_DEVICES")) return gpus_in(chosen);
  Strings gpus;
  for (const auto count = count_gpus(); gpus.size() < count;) gpus.push_back(std::to_string(gpus.size()));
  return gpus;
}

std::vector<Strings> split_gpus(const Strings& gpus, int nodes) {
  std::vector<Strings> shares(static_cast<std::size_t>(nodes));
  if (gpus.empty()) return shares;
  const std::size_t each = std::max<std::size_t>(1, gpus.size() / shares.size());
  for (std::size_t taken = 0; taken < each * shares.size(); ++taken)
    shares[taken / each].push_back(gpus[taken % gpus.size()]);
  return shares;
}

Strings gpus_of_slot(const Strings& gpus, int slot, int slots, int needed) {
  const auto count = static_cast<int>(gpus.size());
  const int each = std::min(count, std::max(count / slots, needed));
  Strings share;
  for (int taken = 0; taken < each; ++taken)
    share.push_back(gpus[static_cast<std::size_t>(((slot * each) + taken) % count)]);
  return share;
}

}  // namespace sortie::local
