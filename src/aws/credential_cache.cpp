#include "aws/credential_cache.hpp"

#include "core/base/error.hpp"

namespace sortie::aws {

void CredentialCache::reload() {
  asked_at_ = now();
  credentials_ = load_();
}

Credentials CredentialCache::current() {
  constexpr Seconds early(300);
  constexpr Seconds between_early_tries(30);
  const std::scoped_lock lock(mutex_);
  const auto time = now();
  if (credentials_.id.empty() || (credentials_.expires && *credentials_.expires <= time)) {
    reload();
  } else if (credentials_.expires && *credentials_.expires - early <= time && asked_at_ + between_early_tries <= time) {
    try {
      reload();
    } catch (const Error& error) {
      // The keys at hand still work.
      if (error.kind() == ErrorKind::interrupted) throw;
    }
  }
  return credentials_;
}

bool CredentialCache::replace(const Credentials& refused) {
  const std::scoped_lock lock(mutex_);
  if (credentials_ == refused) reload();
  return credentials_.id != refused.id || credentials_.secret != refused.secret || credentials_.token != refused.token;
}

}  // namespace sortie::aws
