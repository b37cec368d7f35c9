#pragma once

#include <memory>
#include <string>
#include <string_view>

struct XXH3_state_s;

namespace sortie {

/// 128-bit XXH3, as 32 hex digits. It names content in caches; it is not cryptographic and proves no origin.
class Digest {
 public:
  Digest();
  void add(std::string_view bytes);
  [[nodiscard]] std::string hex() const;

 private:
  std::unique_ptr<XXH3_state_s, void (*)(XXH3_state_s*)> state_;
};

std::string digest_of(std::string_view bytes);

}  // namespace sortie
