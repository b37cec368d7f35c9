#include "prepare/recipe/collection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/environment.hpp"
#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/config/limits.hpp"
#include "core/config/read.hpp"
#include "core/remote/git.hpp"
#include "core/remote/web.hpp"
#include "job/placeholders.hpp"
#include "job/written_path.hpp"

namespace sortie::recipe {
namespace {

constexpr std::string_view recipes_folder = "recipes_collection/recipes";
constexpr std::string_view public_repository = "https://github.com/aws/sagemaker-hyperpod-recipes.git";

struct Pin {
  std::string_view tag;
  std::string_view commit;
};

// Version 2 dropped the hf_* recipes of version 1.
constexpr std::array pins{Pin{"v2.0.9", "263199555b2e1f8eb9b17459892e440f3242b5d9"},
                          Pin{"v1.3.3", "9a3ad87735fc219f75876578e8c7e689e45bc93d"}};

std::vector<remote::Repository> repositories() {
  const auto other = variable("TRAINING_LAUNCHER_GIT");
  auto [address, credentials, user_info] = remote::split_address(other.value_or(std::string(public_repository)));
  if (!address.contains(':')) address = fs::absolute(address);
  std::vector<remote::Repository> all;
  all.reserve(pins.size() + 1);
  for (const auto& [tag, commit] : pins) {
    all.push_back({.address = address,
                   .ref = std::string(tag),
                   .commit = std::string(other ? "" : commit),
                   .credentials = credentials});
  }
  if (other) all.push_back({.address = address, .credentials = credentials});
  return all;
}

std::optional<Collection> chosen_collection() {
  const auto folder = variable("SORTIE_RECIPES");
  if (!folder) return std::nullopt;
  if (fs::is_directory(fs::path(*folder) / recipes_folder)) return Collection{.root = fs::absolute(*folder)};
  throw input_error("recipe.no-collection",
                    fmt::format("SORTIE_RECIPES is {}, which has no {}", *folder, recipes_folder),
                    "set it to a checkout of the recipes' repository, or unset it");
}

Error not_found(const Value& given, std::string code, std::string message, std::string hint) {
  return input_error({.code = std::move(code),
                      .key = "training_recipe",
                      .message = std::move(message),
                      .hint = std::move(hint),
                      .position = given.position()});
}

/// A file or URL inside some copy of the collection keeps its name there.
std::string name_within(const std::string& place) {
  const auto start = place.rfind(recipes_folder);
  return start == std::string::npos
             ? ""
             : without_suffix(place.substr(std::min(place.size(), start + recipes_folder.size() + 1)));
}

std::string advice_for_unknown(const std::string& name) {
  constexpr std::size_t most = 3;
  Strings names;
  for (const auto& collection : collections_at_hand()) names.append_range(collection.names());
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  // Users often omit or mistake the folder, or the end of a long name, so suggest by parts of the name.
  const std::string last = fs::path(name).filename();
  Strings close;
  std::ranges::copy_if(names, std::back_inserter(close),
                       [&](const auto& known) { return known.ends_with("/" + last); });
  if (close.empty())
    std::ranges::copy_if(names, std::back_inserter(close), [&](const auto& known) { return known.contains(name); });
  if (close.empty()) close = nearest(name, names, most);
  for (std::size_t kept = last.size(); close.empty() && kept > last.size() / 2; --kept) {
    std::ranges::copy_if(names, std::back_inserter(close),
                         [&](const auto& known) { return known.contains("/" + last.substr(0, kept)); });
  }
  close.resize(std::min(close.size(), most));
  return close.empty() ? "`sortie recipes list` shows every name" : "did you mean " + join(close, " or ") + "?";
}

Found downloaded(const Value& given, Progress& progress) {
  const std::string shown = remote::shown_url(given.text());
  try {
    const fs::path file = remote::download(given.text(), config::most_file_bytes, progress);
    return {.content = config::parse({shown, read_file(file), fs::current_path()}),
            .title = shown,
            .path = name_within(shown)};
  } catch (const Error& error) {
    Findings findings = error.findings();
    if (is_within(findings.front().code, "download")) findings.front().key = "training_recipe";
    throw Error(error.kind(), std::move(findings), error.cause());
  }
}

Found from_file(const fs::path& file) {
  Found found{.content = config::read_document(file), .title = file, .path = name_within(file), .file = file};
  if (!found.path.empty())
    found.collection = Collection{.root = found.title.substr(0, found.title.rfind(recipes_folder))};
  return found;
}

Found look_up(const Value& given, Progress& progress) {
  if (given.is_map()) return {.content = given, .title = "the job's own"};
  const std::string text = job::readable(given).text();
  if (remote::is_web_address(text)) return downloaded(given, progress);

  const std::string lowered = lower(text);
  const bool names_a_file = lowered.ends_with(".yaml") || lowered.ends_with(".yml") || lowered.ends_with(".json");
  const fs::path file = WrittenPath{text, WrittenPath::of(given).base}.resolved();
  if (names_a_file && fs::is_regular_file(file)) return from_file(file);

  const std::string name = without_suffix(text);
  const auto has_it = [&](const Collection& collection) { return fs::is_regular_file(collection.file_of(name)); };
  const bool could_be_a_name =
      !name.starts_with('/') && !name.starts_with('.') && !name.contains("..") && !name.contains(':');
  // Fetch the collection only for what looks like a recipe's name, not for a mistyped path.
  const bool is_looked_up = could_be_a_name && (!names_a_file || std::ranges::count(name, '/') >= 2);
  if (auto collection = is_looked_up ? find_collection(has_it, progress) : std::nullopt) {
    const auto title = collection->version.empty() ? name : fmt::format("{} of {}", name, collection->version);
    return {config::read_document(collection->file_of(name)), title, name, collection->file_of(name), collection};
  }
  if (names_a_file)
    throw not_found(given, "recipe.missing-file", fmt::format("there is no file {}", file.string()),
                    "a path is relative to the file that holds it");
  throw not_found(given, "recipe.unknown", fmt::format("there is no recipe named {}", text), advice_for_unknown(name));
}

}  // namespace

std::string without_suffix(std::string name) {
  if (name.ends_with(".yaml")) name.erase(name.rfind('.'));
  return name;
}

fs::path Collection::file_of(std::string_view name) const {
  return root / recipes_folder / fmt::format("{}.yaml", name);
}

Strings Collection::names() const {
  const fs::path folder = root / recipes_folder;
  Strings found;
  std::error_code has_none;
  for (const auto& entry : fs::recursive_directory_iterator(folder, has_none)) {
    // These files are the launcher's templates for generating recipes, not recipes.
    if (entry.path().extension() != ".yaml" || entry.path().native().contains("/hydra_config/")) continue;
    found.push_back(without_suffix(entry.path().lexically_relative(folder)));
  }
  std::ranges::sort(found);
  return found;
}

std::optional<Collection> find_collection(const std::function<bool(const Collection&)>& wanted, Progress& progress) {
  if (auto chosen = chosen_collection()) return wanted(*chosen) ? chosen : std::nullopt;
  for (const auto& repository : repositories()) {
    const auto checkout = remote::check_out(repository, progress);
    if (!checkout) continue;
    if (Collection collection{checkout->folder, repository.ref}; wanted(collection)) return collection;
  }
  return std::nullopt;
}

std::vector<Collection> all_collections(Progress& progress) {
  find_collection([](const Collection&) { return false; }, progress);
  return collections_at_hand();
}

std::vector<Collection> collections_at_hand() {
  if (auto chosen = chosen_collection()) return {*chosen};
  std::vector<Collection> found;
  for (const auto& repository : repositories()) {
    if (const auto checkout = remote::cached(repository)) found.push_back({checkout->folder, repository.ref});
  }
  return found;
}

Found find_recipe(const Value& given, Progress& progress) {
  Found found = look_up(given, progress);
  if (found.content.is_map() && found.content.size() > 0) return found;
  throw not_found(given, "recipe.not-a-map", fmt::format("{} holds no keys", found.title),
                  "a recipe is a YAML map with sections such as run, trainer and model");
}

}  // namespace sortie::recipe
