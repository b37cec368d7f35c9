#include "core/container/reference.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/catalog/regions.hpp"

namespace sortie::container {
namespace {

constexpr std::string_view lower_alnum = "abcdefghijklmnopqrstuvwxyz0123456789";

/// Lower-case letters and digits, joined by `.`, `_`, `__` or dashes (the OCI distribution specification).
bool is_path_component(std::string_view text) {
  if (text.empty() || !lower_alnum.contains(text.front()) || !lower_alnum.contains(text.back())) return false;
  for (auto start = text.find_first_not_of(lower_alnum); start != std::string_view::npos;) {
    const auto end = text.find_first_of(lower_alnum, start);
    const auto joint = text.substr(start, end - start);
    const bool dashes = joint.find_first_not_of('-') == std::string_view::npos;
    if (!dashes && joint != "." && joint != "_" && joint != "__") return false;
    start = text.find_first_not_of(lower_alnum, end);
  }
  return true;
}

}  // namespace

Reference Reference::of(std::string_view text) {
  Reference reference;
  if (const auto at = text.find('@'); at != std::string_view::npos) {
    reference.digest = text.substr(at + 1);
    text = text.substr(0, at);
  }
  if (const auto slash = text.find('/'); slash != std::string_view::npos) {
    const auto first = text.substr(0, slash);
    if (first == "localhost" || first.find_first_of(".:") != std::string_view::npos) {
      reference.registry = first;
      text.remove_prefix(slash + 1);
    }
  }
  if (const auto colon = text.rfind(':'); colon != std::string_view::npos && colon + 1 < text.size()) {
    reference.tag = text.substr(colon + 1);
    text = text.substr(0, colon);
  }
  reference.path = text;
  return reference;
}

bool Reference::is_valid() const {
  constexpr std::size_t longest_repository = 255;
  return !path.empty() && repository().size() <= longest_repository &&
         std::ranges::all_of(split(path, '/'), is_path_component) && is_made_of_alnum(registry, ".-:[]") &&
         !registry.starts_with('-') && is_made_of_alnum(tag, "_.-") && !tag.starts_with('.') && !tag.starts_with('-');
}

// ACCOUNT.dkr.ecr[-fips].REGION.SUFFIX, or ACCOUNT.dkr-ecr[-fips].REGION.on.aws for IPv6. The suffix must be AWS's
// own, since that host is given a password.
std::optional<EcrRegistry> EcrRegistry::of(std::string_view host) {
  using catalog::account_digits;
  if (!catalog::is_account(host.substr(0, account_digits))) return std::nullopt;
  for (const std::string_view service : {".dkr.ecr.", ".dkr.ecr-fips.", ".dkr-ecr.", ".dkr-ecr-fips."}) {
    if (!host.substr(account_digits).starts_with(service)) continue;
    const auto rest = host.substr(account_digits + service.size());
    const auto region = rest.substr(0, rest.find('.'));
    const auto suffix = rest.substr(std::min(region.size() + 1, rest.size()));
    if (!catalog::is_region_name(region)) break;
    if (suffix != catalog::partition_of(region).dns_suffix && suffix != "on.aws") break;
    return EcrRegistry{std::string(host.substr(0, account_digits)), std::string(region)};
  }
  return std::nullopt;
}

}  // namespace sortie::container
