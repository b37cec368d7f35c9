#include "prepare/expansion.hpp"

#include <fmt/format.h>

#include "aws/session.hpp"
#include "aws/settings.hpp"
#include "core/catalog/regions.hpp"
#include "job/keys.hpp"
#include "job/node/git_keys.hpp"
#include "job/placeholders.hpp"
#include "job/rules/finish_findings.hpp"
#include "prepare/engines.hpp"
#include "prepare/recipe/assessment.hpp"

namespace sortie::prepare {
namespace {

void take_credentials(Value& document, Strings& secrets) {
  for (const char* key : {"git", "git_config"}) secrets.append_range(node::remove_credentials(document, key));
}

std::string account_of(const Value& document, Reach reach, Facts& facts, Progress& progress) {
  if (!facts.account && reach == Reach::submit) {
    facts.account = aws::Session({.region = document["region"].text(), .profile = document["profile"].text()}, progress)
                        .identity()
                        .account;
  }
  return facts.account.value_or(std::string(catalog::unknown_account));
}

}  // namespace

void Expansion::load(Value& document, std::optional<StoredCode> stored, Engines& engines, Findings& findings) {
  code_finder_ = &engines.code_finder();
  stored_code_ = std::move(stored);
  progress_ = &engines.progress();
  try {
    expand(document, findings);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    // The job goes no further, so its other mistakes are told now.
    take_credentials(document, secrets_);
    job::decode(document, job_shape(), findings);
    findings.append_range(error.findings());
    findings = rules::finish_findings(std::move(findings), document, {});
    tidy(findings);
    throw Error(ErrorKind::input, findings);
  }
  take_credentials(document, secrets_);
  take_credentials(plain_, secrets_);
  // The recipe has brought keys that the back end has not seen.
  if (recipe_) engines.info(lower(plain_["backend"].text())).adapt(plain_, findings);
}

void Expansion::expand(Value& document, Findings& findings) {
  plain_ = document;
  if (document["training_recipe"].is_null()) {
    recipe::report_keys_without_recipe(document, findings);
  } else if (const Job job = first_look(document); job.document.contains("training_recipe")) {
    recipe_.emplace(document, job, *progress_, findings);
    secrets_ = recipe_->recipe().tokens().values();
    recipe_->conceal_tokens(document, findings);
    plain_ = document;
    recipe_->make_plain(plain_, job, aws::find_region(job.region.value_or(""), job.document["profile"].text()),
                        findings);
    repository_ = recipe_->repository();
  }
  if (plain_["git_config"].is_null()) return;
  if (repository_) {
    findings.push_back({.code = "git.two-repositories",
                        .key = "git_config",
                        .message = "the recipe's training code already comes from " + repository_->repository.address,
                        .hint = "name your repository as git.repo and its script as git.entry_script"});
  } else {
    repository_ = node::git_config_code(first_look(plain_), findings);
  }
}

void Expansion::fetch(Findings& findings) {
  repository_->checkout = remote::check_out(repository_->repository, *progress_);
  if (repository_->checkout) return;
  findings.push_back({.code = "git.unknown-ref",
                      .key = repository_->key,
                      .message = fmt::format("there is no {}", describe(repository_->repository)),
                      .hint = "check the branch or commit, and that it was pushed"});
}

node::Code Expansion::find_code(const Job& job, Reach reach, Findings& findings) {
  const auto search = [&](Findings& found) {
    return repository_ ? node::find_code_beside(job, *repository_, found) : node::find_code(job, found);
  };
  if (!own_code_) {
    Job own = job;
    if (repository_ && repository_->entry_point) own.entry_point.reset();
    own_code_ = code_finder_->find(own, stored_code_, search, findings_of_own_code_);
    if (repository_ && repository_->entry_point) own_code_->entry_point = repository_->entry_point;
  }
  findings.append_range(findings_of_own_code_);
  node::Code code = *own_code_;
  if (!repository_) return code;
  if (!repository_->checkout) repository_->checkout = remote::cached(repository_->repository);
  if (!repository_->checkout && reach == Reach::submit) fetch(findings);
  node::add_repository(code, *repository_, findings);
  return code;
}

node::Code Expansion::own_code(const node::Code& finished) const {
  node::Code own = *own_code_;
  if (own.manifest.digest == finished.manifest.digest) return own;
  const auto is_replaced = [&](const bundle::File& file) {
    const auto* kept = finished.manifest.find(file.path);
    return kept == nullptr || kept->digest != file.digest;
  };
  own.manifest = bundle::without_files(own.manifest, is_replaced);
  return own;
}

void Expansion::conceal(Value& value) const {
  job::rewrite_texts(value, [&](std::string text, const std::string&) {
    for (const auto& secret : secrets_) text = replace_all(text, secret, "********");
    return text;
  });
}

void Expansion::deliver(Value& document, const Named<std::string>& placeholder_values, Reach reach, Facts& facts,
                        Findings& findings) {
  recipe::Delivery delivery = recipe_->deliver(document, placeholder_values, findings);
  node::add_files(facts.code, delivery.files, findings);
  delivered_ = std::move(delivery.recipe);
  if (const auto& name = recipe_->account_variable(); !name.empty() && document["environment"][name].is_null()) {
    document.slot("environment").set(name, account_of(document, reach, facts, *progress_));
  }
}

void Expansion::complete(Job& job, const Facts& facts, Findings& findings) {
  if (!recipe_) return;
  recipe_->add_secrets(job);
  fit::Assessment assessment = recipe::assess(delivered_, recipe_->route(), job, facts.code, facts.folders, findings);
  estimate_ = std::move(assessment.estimate);
  estimate_lines_ = std::move(assessment.lines);
}

void Expansion::tidy(Findings& findings) const {
  if (recipe_) recipe_->recipe().locate(findings);
  rules::mask_secrets(findings, secrets_);
}

void Expansion::add_to_plan(Value& plan) const {
  plan.set_if_given("recipe", delivered_);
  for (const auto& entry : estimate_.entries()) plan.slot("estimate").set(entry);
}

Named<std::string> Expansion::summary() const {
  Named<std::string> rows;
  if (repository_) {
    remote::Repository shown = repository_->repository;
    if (repository_->checkout) shown.commit = repository_->checkout->commit;
    rows.emplace_back("repository",
                      describe(shown) + (repository_->checkout ? "" : "; not fetched yet, so not among the files"));
  }
  if (recipe_)
    rows.emplace_back("recipe", fmt::format("{}, for {}", recipe_->recipe().source().title,
                                            recipe::title_of(recipe_->route().family)));
  if (!estimate_lines_.empty()) rows.emplace_back("estimate", join(estimate_lines_, "\n"));
  return rows;
}

void Expansion::pin(Value& stored_job) const {
  if (recipe_) recipe_->pin(stored_job);
  if (!repository_ || !repository_->checkout) return;
  stored_job.slot(repository_->holds_sources ? "git_config" : "git").set("commit", repository_->checkout->commit);
}

}  // namespace sortie::prepare
