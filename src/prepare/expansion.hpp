#pragma once

#include <optional>
#include <string>

#include "prepare/engines.hpp"
#include "prepare/recipe/recipe_job.hpp"

namespace sortie::prepare {

/// What a job takes from elsewhere: a recipe, and code from a git repository. It leaves a plain job, and is idle for a
/// job that has neither.
class Expansion {
 public:
  /// Takes tokens and git's credentials out of `document`. An Error when the job's recipe is missing or cannot start.
  void load(Value& document, std::optional<StoredCode> stored, Engines& engines, Findings& findings);

  [[nodiscard]] bool has_recipe() const { return recipe_.has_value(); }
  /// The document that the back end sees, with its placeholders unfilled.
  [[nodiscard]] const Value& plain_document() const { return plain_; }
  /// The job's code, with that of a repository where the cache has it or `reach` allows fetching it.
  node::Code find_code(const Job& job, Reach reach, Findings& findings);
  /// The files of the finished code that are the user's own, and so cannot be had again from elsewhere.
  [[nodiscard]] node::Code own_code(const node::Code& finished) const;
  [[nodiscard]] Value commit_of_own_code(const Job& job) const { return code_finder_->commit_of(job, stored_code_); }
  /// Saves the recipe in `document` or in the code, once the placeholders are known.
  void deliver(Value& document, const Named<std::string>& placeholder_values, Reach reach, Facts& facts,
               Findings& findings);
  /// Gives the decoded job its tokens, and checks that the recipe fits it.
  void complete(Job& job, const Facts& facts, Findings& findings);
  /// Places the findings about the recipe, and masks every secret that was taken out.
  void tidy(Findings& findings) const;

  /// Masks those secrets wherever they stand in a value.
  void conceal(Value& value) const;

  /// Adds `recipe` and `estimate`.
  void add_to_plan(Value& plan) const;
  /// Lines of the plan for people.
  [[nodiscard]] Named<std::string> summary() const;
  /// Makes a stored job hold its recipe and its repository's commit.
  void pin(Value& stored_job) const;

 private:
  void expand(Value& document, Findings& findings);
  void fetch(Findings& findings);

  Progress* progress_ = nullptr;
  CodeFinder* code_finder_ = nullptr;
  std::optional<StoredCode> stored_code_;
  Value plain_;
  std::optional<recipe::RecipeJob> recipe_;
  std::optional<node::RepositoryCode> repository_;
  std::optional<node::Code> own_code_;
  Findings findings_of_own_code_;
  Strings secrets_;
  Value delivered_;
  Value estimate_;
  Strings estimate_lines_;
};

}  // namespace sortie::prepare
