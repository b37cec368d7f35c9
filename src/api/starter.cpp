#include "api/starter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "core/base/encoding.hpp"
#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/config/path.hpp"
#include "core/config/yaml_writer.hpp"
#include "prepare/script/reading.hpp"

namespace sortie::api {

// Embedded from the folder `starter`.
std::string_view starter_job();
std::string_view starter_script();

namespace {

// What the name of a training script holds, the likeliest first.
constexpr std::array<std::string_view, 5> name_signs{"train", "finetune", "fine_tune", "main", "run"};
constexpr std::array<std::string_view, 6> other_folders{"test", "tests", "doc", "docs", "site-packages", "build"};

std::size_t sign_of(const fs::path& path) {
  const std::string stem = lower(path.stem().native());
  const auto* sign = std::ranges::find_if(name_signs, [&](std::string_view each) { return stem.contains(each); });
  return static_cast<std::size_t>(sign - name_signs.begin());
}

/// Whether the file acts when it is run, as opposed to one that only defines things, such as `trainer.py`.
bool is_program(const bundle::File& file) {
  const std::string text = read_range(file.from, 0, 1 << 20);
  return file.path == "train.py" ||
         std::ranges::any_of(std::array{"__main__", "parse_args(", "parse_known_args(", "LightningCLI("},
                             [&](const char* sign) { return text.contains(sign); });
}

/// The likeliest first: by how plain a program it is, its name, and its depth.
Strings training_scripts(const bundle::Manifest& manifest) {
  std::vector<std::tuple<bool, bool, std::size_t, std::ptrdiff_t, std::size_t, std::string>> ranked;
  for (const auto& file : manifest.files) {
    const fs::path path = file.path;
    const std::string stem = path.stem();
    const auto depth = std::ranges::count(file.path, '/');
    const auto is_other = [](const fs::path& step) {
      return step.native().starts_with('.') || std::ranges::contains(other_folders, step.native());
    };
    const bool is_named = sign_of(path) < name_signs.size();
    if (path.extension() != ".py" || !is_utf8(file.path) || !file.link_target.empty() || stem.starts_with("test_") ||
        stem == "setup" || std::ranges::any_of(path, is_other) || depth > (is_named ? 2 : 0))
      continue;
    const bool acts = is_program(file);
    if (acts || std::ranges::contains(name_signs, stem) || (depth == 0 && is_named))
      ranked.emplace_back(!acts, !is_named, depth > 0 ? name_signs.size() + sign_of(path) : sign_of(path), depth,
                          stem.size(), file.path);
  }
  std::ranges::sort(ranked);
  return ranked | std::views::elements<5> | std::ranges::to<Strings>();
}

/// Only the Python files, so that a folder of data is not read.
bundle::Manifest python_files(const fs::path& folder) {
  if (std::error_code absent; !fs::is_directory(folder, absent)) return {};
  Findings left_to_the_first_run;
  bundle::Contents contents;
  for (const auto& file : bundle::list_files({.items = {{fs::absolute(folder), "", ""}}}, left_to_the_first_run)) {
    if (file.path.ends_with(".py") && file.link_target.empty()) contents.items.push_back({file.from, file.path, ""});
  }
  return bundle::scan(contents, left_to_the_first_run);
}

/// The key under `hyperparameters` that gives this option; empty when no style spells it so.
std::string hyperparameter_for(const script::Option& option) {
  for (const auto& flag : option.flags) {
    if (flag.starts_with("--") && flag.size() > 3) return flag.substr(2);
  }
  const auto letter = std::ranges::find(option.flags, 2UZ, &std::string::size);
  return letter == option.flags.end() ? "" : letter->substr(1);
}

/// `args` and `hyperparameters`, with `???` for what the script needs.
Value required_arguments(const script::Reading& reading, Strings& blanks) {
  Value keys = Value::map();
  for (const auto& parser : reading.parsers) {
    for (const auto& option : parser.options | std::views::filter(&script::Option::is_required)) {
      if (const std::string name = hyperparameter_for(option); !name.empty()) {
        if (!keys["hyperparameters"].contains(name)) blanks.push_back(config::child_key("hyperparameters", name));
        keys.slot("hyperparameters").set(name, "???");
        continue;
      }
      if (!option.flags.empty()) keys.slot("args").push(option.flags.front());
      for (std::size_t count = 0; count < option.least; ++count) {
        blanks.push_back(config::item_key("args", keys["args"].size()));
        keys.slot("args").push("???");
      }
    }
  }
  return keys;
}

/// Empty where a requirements.txt is found anyway. Without a lock, a pyproject.toml may hold only tools' settings.
std::optional<std::string> requirements_in(const fs::path& folder) {
  const bool is_locked = fs::exists(folder / "pyproject.toml") && fs::exists(folder / "uv.lock");
  if (!is_locked || fs::exists(folder / "requirements.txt")) return std::nullopt;
  return "pyproject.toml";
}

std::string job_for(const fs::path& folder, const Strings& scripts, bundle::Manifest manifest, Strings& blanks) {
  const auto reading = script::Reader().read({}, {.manifest = std::move(manifest), .entry_point = scripts.front()});
  std::string text =
      "# Run it:           sortie run job.yaml\n"
      "# Add arguments:    sortie run job.yaml hyperparameters.NAME=VALUE\n"
      "# See every key:    sortie schema --markdown\n";
  if (const auto others = scripts | std::views::drop(1) | std::views::take(4) | std::ranges::to<Strings>();
      !others.empty())
    text += fmt::format("# Other scripts:    {}\n", replace_all(join(others, ", "), "\n", " "));
  Value keys = Value::map({{"entry_point", scripts.front()}, {"source_dir", "."}});
  keys.set_if_given("requirements", requirements_in(folder));
  keys.set_if_given("argument_style", reading->style);
  text += config::to_yaml(keys) + "\n";
  if (const Value required = required_arguments(*reading, blanks); required.size() > 0)
    text += "# The script needs these. Put a value in the place of each ???.\n" + config::to_yaml(required) + "\n";
  return text +
         "# Several nodes, each with one rank for each GPU:\n"
         "# instance_count: 2\n"
         "# distribution: torchrun\n"
         "\n"
         "# Data that is no part of the code, where the script looks for it:\n"
         "# inputs:\n"
         "#   train: {path: /datasets/train, at: data}\n";
}

}  // namespace

Starter write_starter(const fs::path& folder) {
  const fs::path job = (folder / "job.yaml").lexically_normal();
  const fs::path script = (folder / "train.py").lexically_normal();
  if (fs::exists(fs::symlink_status(job))) {
    throw input_error("init.exists", job.string() + " is already there", "name another folder: sortie init DIR");
  }
  Starter starter{.written = {job}};
  const bundle::Manifest manifest = python_files(folder);
  Strings scripts = training_scripts(manifest);
  // One that git ignores, or a link.
  if (scripts.empty() && fs::exists(fs::symlink_status(script))) scripts = {"train.py"};
  write_file(job, scripts.empty() ? std::string(starter_job()) : job_for(folder, scripts, manifest, starter.blanks));
  if (scripts.empty()) write_file(starter.written.emplace_back(script), starter_script());
  return starter;
}

}  // namespace sortie::api
