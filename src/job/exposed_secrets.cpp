#include "job/exposed_secrets.hpp"

#include <algorithm>
#include <array>

#include "config/path.hpp"

namespace sortie::job {
namespace {

constexpr auto secret_endings =
    std::to_array<std::string_view>({"token", "secret", "password", "passwd", "apikey", "api_key", "access_key",
                                     "secret_key", "private_key", "wandb_key"});
// Hugging Face, GitHub (two forms), GitLab and Slack.
constexpr auto token_prefixes = std::to_array<std::string_view>({"hf_", "ghp_", "github_pat_", "glpat-", "xoxb-"});
constexpr std::size_t shortest_token_body = 20;

bool has_secret_name(std::string_view key) {
  const auto plain = [](char c) { return c == '-' || c == '.' ? '_' : c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  return std::ranges::any_of(secret_endings, [&](std::string_view ending) {
    if (key.size() < ending.size()) return false;
    const auto start = key.size() - ending.size();
    return (start == 0 || plain(key[start - 1]) == '_') && std::ranges::equal(key.substr(start), ending, {}, plain);
  });
}

void collect_secrets(const Value& value, const std::string& key, Named<std::string>& found) {
  if (looks_secret(key, value.text())) found.emplace_back(key, value.text());
  for (const auto& entry : value.entries()) collect_secrets(entry.value, config::child_key(key, entry.key), found);
  for (std::size_t index = 0; index < value.items().size(); ++index)
    collect_secrets(value.item(index), config::item_key(key, index), found);
}

}  // namespace

bool looks_secret(std::string_view key, const std::string& text) {
  constexpr std::size_t shortest_secret = 8;
  // A tokenizer's `eos_token` is <|endoftext|> or [SEP]; a path only says where a secret is.
  if (text.size() < shortest_secret || std::string_view("<[/").contains(text.front())) return false;
  return has_secret_name(key) || std::ranges::any_of(token_prefixes, [&](std::string_view prefix) {
           // Hugging Face's have no separators, unlike a run named hf_llama3_8B_seq8k_gpu_pretrain.
           return text.starts_with(prefix) && text.size() >= prefix.size() + shortest_token_body &&
                  is_made_of_alnum(text.substr(prefix.size()), prefix == "hf_" ? "" : "_-") && lower(text) != text;
         });
}

bool may_hold_token(std::string_view text) {
  if (text.size() <= shortest_token_body) return false;
  text.remove_suffix(shortest_token_body);
  return std::ranges::any_of(token_prefixes, [&](std::string_view prefix) { return text.contains(prefix); });
}

Named<std::string> secrets_among(const Value& map) {
  Named<std::string> found;
  for (const auto& entry : map.entries()) collect_secrets(entry.value, entry.key, found);
  return found;
}

Named<std::string> exposed_secrets(const Value& document) {
  Named<std::string> found;
  for (const char* key : {"environment", "hyperparameters"}) collect_secrets(document[key], key, found);
  return found;
}

}  // namespace sortie::job
