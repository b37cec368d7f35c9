#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/base/progress.hpp"
#include "core/base/text.hpp"
#include "core/config/value.hpp"

/// Where recipes come from.
namespace sortie::recipe {

/// One version of the HyperPod recipes' repository.
struct Collection {
  std::filesystem::path root;  ///< holds `recipes_collection/`
  std::string version;         ///< its tag; empty for SORTIE_RECIPES or a default branch

  /// The path of the recipe with a name such as `training/llama/x`, whether or not it exists.
  [[nodiscard]] std::filesystem::path file_of(std::string_view name) const;
  /// Sorted. This walks the whole collection.
  [[nodiscard]] Strings names() const;
};

/// The first collection that `wanted` accepts: SORTIE_RECIPES, else the pinned versions, the newest first. Each is
/// fetched when it is first needed.
std::optional<Collection> find_collection(const std::function<bool(const Collection&)>& wanted, Progress& progress);
std::vector<Collection> all_collections(Progress& progress);
/// The collections that are on this machine already.
std::vector<Collection> collections_at_hand();

/// A name in a collection may be written with or without `.yaml`.
std::string without_suffix(std::string name);

/// A recipe as it is written.
struct Found {
  Value content;
  std::string title;           ///< for people
  std::string path;            ///< its name in a collection, where that is known
  std::filesystem::path file;  ///< empty for one that the job holds
  std::optional<Collection> collection;
};

/// `given` is a name, a file, a URL or the recipe itself. An input Error on the key `training_recipe` when there is
/// no such recipe.
Found find_recipe(const Value& given, Progress& progress);

/// The recipes that match every word, in any case, each as `{name, version, family, model, method, nodes, devices}`.
/// `devices` counts those of one node. What a recipe does not tell is null.
Value list_recipes(const Strings& words, Progress& progress);

}  // namespace sortie::recipe
