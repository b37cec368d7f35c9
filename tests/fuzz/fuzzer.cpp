#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <span>

#include "targets.hpp"

namespace sortie::fuzz {
namespace {

struct Target {
  std::string_view name;  ///< also that of its folder in seeds/
  void (*run)(std::string_view);
};

constexpr std::array targets{
    Target{"document", document},   Target{"overrides", overrides},         Target{"hydra", hydra},
    Target{"gitignore", gitignore}, Target{"dockerignore", dockerignore},   Target{"dockerfile", dockerfile},
    Target{"slurm", slurm_output},  Target{"stamped-lines", stamped_lines}, Target{"xml", xml},
};

const Target* chosen_target = nullptr;

}  // namespace

void require(bool holds, std::string_view property) {
  if (holds) return;
  fmt::print(stderr, "this does not hold: {}\n", property);
  std::abort();
}

std::string_view take_line(std::string_view& input) {
  const auto line = input.substr(0, input.find('\n'));
  input.remove_prefix(std::min(line.size() + 1, input.size()));
  return line;
}

// libFuzzer leaves the arguments that start with two dashes to us.
extern "C" int LLVMFuzzerInitialize(int* count, char*** words) {
  for (const std::string_view word : std::span(*words, static_cast<std::size_t>(*count))) {
    for (const Target& target : targets) {
      if (word == fmt::format("--target={}", target.name)) chosen_target = &target;
    }
  }
  if (chosen_target != nullptr) return 0;
  fmt::print(stderr, "give --target=NAME, where NAME is a folder of tests/fuzz/seeds\n");
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen_target->run({reinterpret_cast<const char*>(data), size});
  return 0;
}

}  // namespace sortie::fuzz
