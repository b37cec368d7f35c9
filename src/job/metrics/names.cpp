#include "job/metrics/names.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <vector>

namespace sortie::metrics {
namespace {

struct Meaning {
  Role role = Role::unknown;
  std::optional<bool> higher_is_better;
};

struct Vocabulary {
  Meaning meaning;
  std::string_view words;
};

/// These count anywhere in a name.
constexpr std::array name_parts{
    Vocabulary{{Role::measure, false}, "loss perplexity ppl nll mse rmse mae wer cer fid bpb bpc"},
    Vocabulary{{Role::measure, true},
               "accuracy acc f1 auc auroc recall bleu rouge rougel rougelsum iou miou dice reward psnr ssim top1 top5 "
               "ndcg mrr"},
    Vocabulary{{Role::fraction, false}, "error err"},
    Vocabulary{{Role::fraction, true}, "precision map"},
    Vocabulary{{Role::fraction}, "score"},
    Vocabulary{{Role::setting},
               "weight weights scale coef coeff factor threshold thresh type fn min max decay warmup every interval "
               "freq patience delta lambda alpha beta gamma eps epsilon target goal size num n steps epochs iters seed "
               "dropout layers heads dim hidden workers momentum temperature grad gradient accumulation clip smoothing "
               "len length port hp"},
    Vocabulary{{Role::trained}, "train training"},
    Vocabulary{{Role::held_out}, "val valid validation eval evaluation dev test"},
    Vocabulary{{Role::summary}, "avg average mean total best final"},
};

/// These count only as the whole name, or after a word for its data.
constexpr std::array whole_names{
    Vocabulary{{Role::step}, "step _step global_step iter iteration iter_num"},
    Vocabulary{{Role::epoch}, "epoch"},
    Vocabulary{{Role::aside}, "lr learning_rate grad_norm gradient_norm gnorm mfu throughput entropy kl"},
    Vocabulary{{Role::vague}, "error err"},
    Vocabulary{{Role::label}, "time timestamp _timestamp ts date elapsed eta pid rank local_rank lineno level"},
};

using Dictionary = std::unordered_map<std::string, Meaning>;

Dictionary dictionary_of(std::span<const Vocabulary> table) {
  Dictionary dictionary;
  for (const auto& [meaning, words] : table) {
    for (auto& word : split(words, ' ')) dictionary.emplace(std::move(word), meaning);
  }
  return dictionary;
}

Meaning meaning_of_part(const std::string& word) {
  static const Dictionary known = dictionary_of(name_parts);
  auto found = known.find(word);
  // Such as `rouge2`.
  if (found == known.end()) found = known.find(word.substr(0, word.find_last_not_of("0123456789") + 1));
  if (found != known.end()) return found->second;
  return word.ends_with("loss") && word != "gloss" ? known.at("loss") : Meaning();
}

Role role_of_whole(const std::string& name) {
  static const Dictionary known = dictionary_of(whole_names);
  if (name.ends_with("_per_second") || name.ends_with("_per_sec")) return Role::aside;
  const auto found = known.find(name);
  return found == known.end() ? Role::unknown : found->second.role;
}

std::vector<Meaning> meanings_in(std::string_view name) {
  std::string spaced = lower(name);
  std::ranges::replace_if(spaced, [](char c) { return !is_made_of_alnum({&c, 1}); }, ' ');
  std::vector<Meaning> meanings;
  for (const auto& word : split(spaced, ' ')) meanings.push_back(meaning_of_part(word));
  return meanings;
}

}  // namespace

Role role_of(std::string_view name) {
  const std::string plain = lower(name);
  if (const Role role = role_of_whole(plain); role != Role::unknown) return role;
  if (is_made_of_alnum(plain)) return meaning_of_part(plain).role;
  const auto meanings = meanings_in(plain);
  if (meanings.front().role == Role::trained || meanings.front().role == Role::held_out) {
    const Role role = role_of_whole(plain.substr(plain.find_first_of("_/") + 1));
    if (role == Role::aside || (role == Role::step && meanings.front().role == Role::trained)) return role;
  }
  for (const Role role : {Role::setting, Role::measure, Role::fraction}) {
    if (std::ranges::contains(meanings, role, &Meaning::role)) return role;
  }
  return Role::unknown;
}

bool is_held_out(std::string_view name) {
  return std::ranges::contains(meanings_in(name), Role::held_out, &Meaning::role);
}

std::optional<bool> is_higher_better(std::string_view name) {
  std::optional<bool> higher;
  for (const Meaning& meaning : meanings_in(name)) {
    // `reward_loss` is a loss.
    if (meaning.higher_is_better) higher = *meaning.higher_is_better && higher.value_or(true);
  }
  return higher;
}

Strings usual_names() {
  Strings names;
  for (const auto& [meaning, words] : name_parts) {
    if (meaning.role != Role::measure) continue;
    for (const auto& word : split(words, ' ')) {
      for (const char* data : {"", "train_", "val_", "eval_", "test_"}) names.push_back(data + word);
    }
  }
  return names;
}

}  // namespace sortie::metrics
