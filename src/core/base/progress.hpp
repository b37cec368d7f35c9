#pragma once

#include <cstdint>
#include <string_view>

namespace sortie {

/// How slow work tells the user what it is doing; only `cli` prints. Any thread may call it. The base is silent.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  virtual ~Progress() = default;

  /// One line, such as "CreateTrainingJob was throttled; trying again in 2s".
  virtual void say(std::string_view /*line*/) {}
  /// A bar for a transfer. It ends when `done` reaches `total`.
  virtual void bytes(std::string_view /*label*/, std::uint64_t /*done*/, std::uint64_t /*total*/) {}
  /// A tool's own output, such as an image build's, as it comes.
  virtual void output(std::string_view /*bytes*/) {}
};

}  // namespace sortie
