#include "aws/credential_cache.hpp"

#include "core/base/error.hpp"

namespace sortie::aws {

void KeyCache::reload() {
  asked_at_ = now();
  keys_ = load_();
}

Keys KeyCache::current() {
  constexpr Seconds early(300);
  constexpr Seconds between_early_tries(30);
  const std::scoped_lock lock(mutex_);
  const auto time = now();
  if (keys_.id.empty() || (keys_.expires && *keys_.expires <= time)) {
    reload();
  } else if (keys_.expires && *keys_.expires - early <= time && asked_at_ + between_early_tries <= time) {
    try {
      reload();
    } catch (const Error& error) {
      // The keys at hand still work.
      if (error.kind() == ErrorKind::interrupted) throw;
    }
  }
  return keys_;
}

bool KeyCache::replace(const Keys& refused) {
  const std::scoped_lock lock(mutex_);
  if (keys_ == refused) reload();
  return keys_.id != refused.id || keys_.secret != refused.secret || keys_.token != refused.token;
}

}  // namespace sortie::aws
